"""How a pass runs, on threads or on Dask. It knows no statistics and no format."""

from xformcli.engine.batches import Batch, batch_rows_for
from xformcli.engine.job import Fold, Job, Sums
from xformcli.engine.runner import Progress, Runner
