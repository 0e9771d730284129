from .diagnosis import plot_diagnosis as plot_diagnosis
from .evaluation import figures as figures
from .evaluation import plot_comparison as plot_comparison
from .monitoring import write_monitoring as write_monitoring
from .page import write_report as write_report
from .ranking import write_diagnosis as write_diagnosis
