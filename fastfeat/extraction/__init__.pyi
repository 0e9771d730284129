from .config import read_config as read_config
from .executors import dask_cluster as dask_cluster
from .live import LiveExtractor as LiveExtractor
from .outputs import Summary as Summary
from .raw import read_windows as read_windows
from .run import extract as extract
from .settings import Settings as Settings
