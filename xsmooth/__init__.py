"""Fast kernel regression, visual error and Monte Carlo studies on NumPy, JAX, CuPy and PyTorch."""

from xsmooth.benchmark.suite import benchmark_study
from xsmooth.criteria.asymptotics import asymptotic_error
from xsmooth.criteria.measures import (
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
from xsmooth.errors import InputError
from xsmooth.files.study_file import read_study
from xsmooth.inputs.numpy_code import on_numpy
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted, Method
from xsmooth.models.decomposition import bias_variance
from xsmooth.models.kernel.method import Kernel
from xsmooth.models.kernel.regression import kernel_regression
from xsmooth.models.knn import knn_classification, knn_regression
from xsmooth.models.linear_regression import linear_regression
from xsmooth.models.methods import Baseline, Linear, Neighbors
from xsmooth.own_code.calls import per_replication
from xsmooth.own_code.estimate import Estimate
from xsmooth.own_code.r.function import from_r
from xsmooth.reports.result import StudyResult, open_result
from xsmooth.selection.comparison import compare
from xsmooth.selection.cross_validation import cross_validate
from xsmooth.simulation import simulate, write_report
from xsmooth.smoothing.adaptive.method import Adaptive
from xsmooth.smoothing.inference.limits import Uncertainty
from xsmooth.smoothing.local.bandwidth.choice import BandwidthChoice
from xsmooth.smoothing.local.local_polynomial import local_polynomial
from xsmooth.smoothing.local.loess.method import Loess
from xsmooth.smoothing.local.methods import GasserMuller, LocalPolynomial, PriestleyChao
from xsmooth.smoothing.modifiers.periodic import Periodic
from xsmooth.smoothing.modifiers.repeated import Repeated
from xsmooth.smoothing.modifiers.robust import Robust
from xsmooth.smoothing.noise.model import Noise
from xsmooth.smoothing.results.fit import Fit, GroupedFit
from xsmooth.smoothing.smooth import select_bandwidth, smooth
from xsmooth.smoothing.spline.method import Spline
from xsmooth.status import Status
from xsmooth.studies.oracle import Oracle, VisualOracle
from xsmooth.studies.paper import paper_study
from xsmooth.studies.scoring.criteria import Criterion
from xsmooth.studies.study import Study
from xsmooth.studies.sweep import sweep
from xsmooth.traits import Traits
from xsmooth_backends import BackendError, use_backend

__all__ = [
    "Adaptive",
    "BackendError",
    "BandwidthChoice",
    "Baseline",
    "Criterion",
    "Estimate",
    "Fit",
    "Fitted",
    "GasserMuller",
    "GroupedFit",
    "InputError",
    "Kernel",
    "Linear",
    "LocalPolynomial",
    "Loess",
    "Method",
    "Neighbors",
    "Noise",
    "Oracle",
    "Periodic",
    "PriestleyChao",
    "Repeated",
    "Robust",
    "Sample",
    "Spline",
    "Status",
    "Study",
    "StudyResult",
    "Traits",
    "Uncertainty",
    "VisualOracle",
    "asymptotic_error",
    "benchmark_study",
    "bias_variance",
    "compare",
    "cross_validate",
    "eve",
    "from_r",
    "ise",
    "kernel_regression",
    "knn_classification",
    "knn_regression",
    "l1_error",
    "linear_regression",
    "local_polynomial",
    "mise",
    "on_numpy",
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
    "sweep",
    "use_backend",
    "visual_error",
    "write_report",
]
