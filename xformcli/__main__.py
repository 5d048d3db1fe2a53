from xformcli.cli import run

run()
