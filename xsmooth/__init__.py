"""Fast kernel regression, visual error and Monte Carlo studies on NumPy, JAX and CuPy."""

from xsmooth.api.asymptotics import asymptotic_error
from xsmooth.api.bandwidth_choice import BandwidthChoice
from xsmooth.api.criteria import (
    eve,
    ise,
    l1_error,
    mise,
    pointwise_error,
    sse,
    sup_error,
    sve,
    visual_error,
)
from xsmooth.api.decomposition import bias_variance
from xsmooth.api.fit import Fit
from xsmooth.api.linear import linear_regression
from xsmooth.api.neighbors import knn_classification, knn_regression
from xsmooth.api.smoothing import select_bandwidth, smooth
from xsmooth.api.smoothing_methods import GasserMuller, LocalPolynomial, PriestleyChao
from xsmooth.api.table_methods import Baseline, Linear, Neighbors
from xsmooth.errors import InputError
from xsmooth.files.study_file import read_study
from xsmooth.selection.comparison import compare
from xsmooth.selection.cross_validation import cross_validate
from xsmooth.simulation import simulate, write_report
from xsmooth.smoothers.status import Status
from xsmooth.studies.oracle import VisualOracle
from xsmooth.studies.own_code import per_replication
from xsmooth.studies.paper import paper_study
from xsmooth.studies.result import StudyResult, open_result
from xsmooth.studies.study import Study
from xsmooth_backends import BackendError, use_backend

__all__ = [
    "BackendError",
    "BandwidthChoice",
    "Baseline",
    "Fit",
    "GasserMuller",
    "InputError",
    "Linear",
    "LocalPolynomial",
    "Neighbors",
    "PriestleyChao",
    "Status",
    "Study",
    "StudyResult",
    "VisualOracle",
    "asymptotic_error",
    "bias_variance",
    "compare",
    "cross_validate",
    "eve",
    "ise",
    "knn_classification",
    "knn_regression",
    "l1_error",
    "linear_regression",
    "mise",
    "open_result",
    "paper_study",
    "per_replication",
    "pointwise_error",
    "read_study",
    "select_bandwidth",
    "simulate",
    "smooth",
    "sse",
    "sup_error",
    "sve",
    "use_backend",
    "visual_error",
    "write_report",
]
