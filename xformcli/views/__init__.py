"""What people see: terminal tables, progress and the report. No view makes a judgement."""
