"""Balance analysis: win rates, effect sizes and findings for a set of rules, with confidence intervals."""

from raskoll_experiments.balance.estimates import estimates_in
from raskoll_experiments.balance.report import balance

__all__ = ["balance", "estimates_in"]
