from .diagnosis import plot_diagnosis as plot_diagnosis
from .evaluation import figures as figures
from .page import write_report as write_report
