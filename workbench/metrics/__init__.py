"""Error rates and their uncertainty, on arrays. Higher scores mean accept."""

lazy from .averaging import AveragedDetCurve as AveragedDetCurve
lazy from .averaging import average_curves as average_curves
lazy from .bootstrap import resample_eer as resample_eer
lazy from .bootstrap import resample_rates as resample_rates
lazy from .cost import Cost as Cost
lazy from .det import DetCurve as DetCurve
lazy from .det import crossing_rate as crossing_rate
lazy from .det import det_curve as det_curve
lazy from .det import eer as eer
lazy from .identification import cmc as cmc
lazy from .identification import misidentified as misidentified
lazy from .intervals import Difference as Difference
lazy from .intervals import Resampled as Resampled
lazy from .intervals import eer_interval as eer_interval
lazy from .intervals import paired_difference as paired_difference
lazy from .intervals import rate_interval as rate_interval
lazy from .official import fold_accuracies as fold_accuracies
lazy from .official import min_a_dcf as min_a_dcf
lazy from .official import min_t_dcf as min_t_dcf
lazy from .official import primary_cost as primary_cost
lazy from .rejection import error_vs_reject as error_vs_reject
lazy from .summaries import actual_dcf as actual_dcf
lazy from .summaries import cllr as cllr
lazy from .summaries import fr_at as fr_at
lazy from .summaries import min_cllr as min_cllr
lazy from .summaries import min_dcf as min_dcf
lazy from .summaries import rocch_eer as rocch_eer

__all__ = [name for name in dir() if name[0] != "_"]
__dir__ = __all__.copy
