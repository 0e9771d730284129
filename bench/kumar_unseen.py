"""The pipeline of Kumar et al. (2025) on bearings that it has never seen: the CWRU protocol.

python -m bench.kumar_unseen [--splits 16] [--reports FOLDER]
"""

from bench.wdcnn import run_protocol

if __name__ == "__main__":
    run_protocol({"kumar": None}, __doc__, splits=16)
