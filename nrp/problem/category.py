"""The α|β|γ class of an instance, in the notation of De Causmaecker and Vanden Berghe."""

from nrp.problem.instance import Instance
from nrp.problem.rules import Count, Cover, Duties, Price, Rule, Run


def category(instance: Instance) -> str:
    """Personnel | work | objective, such as "SA|DV3|P". An empty field is "-".

    α: S for runs or patterns, A for preferences or counts, then the number of skills if several.
    β: D if all cover is exact and else R; V if it differs between days; then the number of shifts.
    γ: P if a nurse's rules can cost something, L if cover can.
    """
    skills = len({duty.skill for duty in instance.duties[1:]})
    alpha = "S" * bool(instance.runs or instance.patterns) + "A" * bool(
        instance.preferences or instance.counts
    )
    alpha += str(skills) if skills > 1 else ""

    demands: list[set[tuple[Duties, int, int | None]]] = [set() for _ in range(instance.days)]
    for rule in instance.covers:
        demands[rule.day].add((rule.duties, rule.price.min, rule.price.max))
    exact = all(rule.price.min == rule.price.max for rule in instance.covers)
    beta = ("D" if exact else "R") if instance.covers else ""
    beta += "V" * any(day != demands[0] for day in demands) + str(len(instance.shifts))

    personal = any(_soft(rule) for rule in instance.rules() if not isinstance(rule, Cover))
    gamma = "P" * personal + "L" * any(map(_soft, instance.covers))
    return f"{alpha or '-'}|{beta}|{gamma or '-'}"


def _soft(rule: Rule) -> bool:
    if not isinstance(rule, Cover | Count | Run):
        return bool(rule.weight)
    limits: Price | Run = rule if isinstance(rule, Run) else rule.price
    sides = (limits.under, limits.min > 0), (limits.over, limits.max is not None)
    return any(binds and (any(cost) if isinstance(cost, tuple) else cost) for cost, binds in sides)
