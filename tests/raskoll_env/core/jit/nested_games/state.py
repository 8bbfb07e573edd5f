from raskoll_env.core.jit.records import Int32, Record
from raskoll_env.core.kernel.contract import Position, RuleRecord
from raskoll_env.core.kernel.step_context import StepContext


class Inner(Position):
    count: Int32


class InnerRules(RuleRecord):
    opening: Inner


class Workspace(Record):
    unused: Int32


class Outer(Position):
    inner: Inner
    workspace: Workspace


class OuterRules(RuleRecord):
    opening: Outer
    inner: InnerRules


class GameRecords(Record):
    position: Outer
    rules: OuterRules
    context: StepContext
