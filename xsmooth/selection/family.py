"""What cross-validation asks of one method, or of several that share their work."""

from typing import Any

from xsmooth_backends import Array


class Family:
    """Predicts ``(sets, c, m, columns)``. ``columns`` maps each name to its column."""

    has_closed_form = False

    def __init__(self, method: Any, columns: dict[str, int], loss: str, classes: int) -> None:
        self.method, self.columns, self.loss, self.classes = method, columns, loss, classes

    def most_folds(self, n: int) -> int:
        """Each fold is a new fit, so leave-one-out without a closed form costs n² or more."""
        return 5_000

    def predict(self, predictors: Array, responses: Array, at: Array) -> tuple[Array, Array | None]:
        """The predictions, and which of them were beyond the method's reach, if any can be."""
        return self.method.predict(predictors, responses, at)[..., None], None

    def leave_one_out(self, predictors: Array, responses: Array) -> Array:
        """The closed form, with NaN where only a new fit can tell."""
        raise NotImplementedError
