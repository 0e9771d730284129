from .mixture import MDA as MDA
from .mixture import Mclust as Mclust
from .mixture import MixtureClassifier as MixtureClassifier
from .mixture import Rebmix as Rebmix
from .names import make_model as make_model
from .nn import BiGRUClassifier as BiGRUClassifier
from .nn import WDCNNClassifier as WDCNNClassifier
