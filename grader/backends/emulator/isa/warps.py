"""Instructions that move data between lanes. Groups with different masks may run one together."""

from llvmlite import ir

from grader.backends.emulator.isa.forms import Operation, Place, form
from grader.backends.emulator.isa.helpers import Lanes
from grader.backends.emulator.isa.values import Value, join, select
from grader.backends.emulator.native import LANES
from grader.backends.emulator.native.operations import I32

LANE_NUMBERS = ir.VectorType(I32, LANES)(list(range(LANES)))


def _ballot(predicates: Value) -> Value:
    return Value(predicates.builder, predicates.builder.bitcast(predicates.raw, I32))


def _members(mask: Lanes, active: Lanes) -> Value:
    return mask.own() & _ballot(active.all())


def shuffle_source(op: Operation, lane: Value, offset: Value, limits: Value) -> tuple[Value, Value]:
    """The lane to read, and whether the one asked for was in range."""
    lane, offset, segment = lane.with_sign(True), offset & 31, (limits >> 8) & 31
    first = lane & segment
    bound = first | (limits & 31 & ~segment)
    if "up" in op:
        wanted = lane - offset
    elif "down" in op:
        wanted = lane + offset
    else:
        wanted = lane ^ offset if "bfly" in op else first | (offset & ~segment)
    in_range = wanted >= bound if "up" in op else wanted <= bound
    return select(in_range, wanted, lane), in_range


@form("shfl sync up|down|bfly|idx", "b32", "t pred? = t t t t", Place.ACROSS_LANES)
def shuffle(op: Operation, a: Lanes, offset: Lanes, limits: Lanes, mask: Lanes) -> list[Value]:
    source, in_range = shuffle_source(op, a.lane, offset.own(), limits.own())
    return [a.at(source), in_range]


@form("activemask", "b32", "t =", collective=True)
def active_mask(op: Operation, active: Value) -> Value:
    return _ballot(active).spread()


@form("vote sync all|any|uni", "pred", "t = pred b32", collective=True)
@form("vote sync ballot", "b32", "t = pred b32", collective=True)
def vote(op: Operation, a: Value, mask: Value, active: Value) -> Value:
    members = mask & active_mask(op, active)
    ayes = members & _ballot(a).spread()
    if "ballot" in op:
        return ayes
    if "any" in op:
        return ayes.differs(0)
    return ayes.equals(members) if "all" in op else ayes.equals(members) | ayes.equals(0)


@form("match sync any", "b32|b64", "b32 = t b32", Place.ACROSS_LANES, collective=True)
@form("match sync all", "b32|b64", "b32 pred? = t b32", Place.ACROSS_LANES, collective=True)
def match(op: Operation, a: Lanes, mask: Lanes, active: Lanes) -> list[Value]:
    members = _members(mask, active)
    alike = members & _ballot(a.all().equals(a.own().spread()))
    return [alike] if "any" in op else [select(alike.equals(members), members, 0), alike.equals(members)]


@form("redux sync add|min|max", "u32|s32", "t = t b32", Place.ACROSS_LANES, collective=True)
@form("redux sync and|or|xor", "b32", "t = t b32", Place.ACROSS_LANES, collective=True)
def reduce(op: Operation, a: Lanes, mask: Lanes, active: Lanes) -> Value:
    name = op.choice(("add", "min", "max", "and", "or", "xor"))
    members, values = _members(mask, active), a.all()
    included = members.wrap(members.builder.bitcast(members.raw, ir.VectorType(ir.IntType(1), LANES)))
    neutral = 0 if name in ("add", "xor") else a.own().spread()
    return select(included, values, neutral).reduce(op.type[0] + name if name in ("min", "max") else name)


@form("elect sync", "", lambda op: (["b32", "pred"], ["b32"]), Place.ACROSS_LANES, collective=True)
def elect(op: Operation, mask: Lanes, active: Lanes) -> list[Value]:
    leader = _members(mask, active).call("cttz", flag=True)
    return [leader, leader.equals(mask.lane)]


@form("movmatrix sync aligned m8n8 trans", "b16", "b32 = b32", Place.ACROSS_LANES)
def transpose(op: Operation, a: Lanes) -> Value:
    row, column = a.lane >> 2, (a.lane & 3) << 1
    return join([(a.at((column + i) * 4 + (row >> 1)) >> ((row & 1) << 4)).to(16) for i in range(2)])
