"""The structures that Python and native code both read. Every offset that native code uses comes from here.

The first group mirrors the headers of CPython (64-bit, with a GIL) and NumPy 2, as far as the last field that is used.
`support.checking` makes sure of those.
"""

from __future__ import annotations

from ctypes import Structure, c_char, c_char_p, c_int, c_int16, c_int32, c_int64, c_uint8, c_ulong, c_void_p
from typing import Any

from burnish.boundary import MAX_DETAILS as MAX_DETAILS

WORD = 8
SPARE_LISTS = 24
COSTS = 64
SHELVES = 16
ARENA = 1024  # Bytes.

# What compiled code returns. A positive status is the number of the failure site, counting from 1.
OK, MISSED, RAISED = 0, -1, -2

SPENT, DISAPPOINTED = -1, -2  # Why a call that borrows has been given up.

FUEL = 1 << 19  # The ops between two polls. See `polling`.

EQUAL = 2  # Py_EQ
C_CONTIGUOUS, F_CONTIGUOUS, OWNDATA, WRITEABLE = 0x1, 0x2, 0x4, 0x400

# Where a PyFunctionObject keeps these attributes. Reading them there is several times quicker than asking for them.
FUNCTION_FIELDS = {"__code__": 48, "__defaults__": 56, "__kwdefaults__": 64}

# How a container leaves: as a copy, as the object that it is one with, or as that object brought up to date.
COPIED, SHARED, CHANGED = range(3)

STRUCTURES: dict[str, Any] = {}
_HEAD = {"references": c_int64, "type": c_void_p}
_GAP = c_char * 128  # Keeps what different threads write on different cache lines.


def _structure(name: str, /, **fields: Any) -> Any:
    STRUCTURES[name] = type(name, (Structure,), {"_fields_": list(fields.items())})
    return STRUCTURES[name]


Object = _structure("Object", **_HEAD, content=c_void_p)  # A number's value, a cell's object or a ctypes buffer.
Tuple = _structure("Tuple", **_HEAD, length=c_int64, _rest=c_char * (tuple.__basicsize__ - 3 * WORD), items=c_void_p)
List = _structure("List", **_HEAD, length=c_int64, items=c_void_p)
Set = _structure("Set", **_HEAD, fill=c_int64, used=c_int64, mask=c_int64, table=c_void_p, hash=c_int64, finger=c_int64)
SetSlot = _structure("SetSlot", key=c_void_p, hash=c_int64)
Array = _structure(
    "Array", **_HEAD, data=c_void_p, rank=c_int, extents=c_void_p, strides=c_void_p, base=c_void_p, dtype=c_void_p,
    flags=c_int, weak_references=c_void_p, buffer_info=c_void_p, mem_handler=c_void_p,
)  # fmt: skip
DType = _structure("DType", **_HEAD, scalar_type=c_void_p, kind=c_char)
MethodDefinition = _structure("MethodDefinition", name=c_char_p, function=c_void_p, flags=c_int, doc=c_void_p)
MemoryHandler = _structure(
    "MemoryHandler", name=c_char * 127, version=c_uint8, context=c_void_p,
    malloc=c_void_p, calloc=c_void_p, realloc=c_void_p, free=c_void_p,
)  # fmt: skip

# The header of memory that compiled code allocated.
Block = _structure(
    "Block",
    holders=c_int64,  # A slot, and each NumPy array that will free it.
    capacity=c_int64,
    size=c_int64,  # How much of the capacity was last asked for.
    array=c_void_p,  # The NumPy array that is the whole of it, if there is one. Borrowed.
    origin=c_void_p,  # What malloc or mmap gave.
    mapped=c_int64,  # The length of the mapping, or 0 after malloc.
    older=c_void_p,  # The next block in the cache, or on its shelf.
    height=c_int64,  # On a shelf, how many blocks are under it.
    data=c_char * 0,
)

# The header of an object on the heap.
HeapObject = _structure(
    "HeapObject",
    older=c_void_p,
    link=c_void_p,  # While collecting, the next object to scan.
    owner=c_void_p,  # Of a packed array's memory, or the Python object that a container is one with.
    size=c_int64,  # In bytes. A packed array counts its memory too.
    stride=c_int32,
    pointers=c_int16,
    family=c_int16,  # Of a container from outside.
    data=c_char * 0,
)
Hold = _structure("Hold", outer=c_void_p, count=c_int64, handles=c_char * 0)
Import = _structure("Import", container=c_void_p, earlier=c_void_p, form=c_void_p)  # The words of a heap object.

# One for the process.
Shared = _structure(
    "Shared",
    split=c_void_p,  # Shares work out, or first starts the pool.
    pool=c_void_p,
    main_thread=c_ulong,  # The one that runs signal handlers.
    harmless_errstate=c_void_p,
    stack_floors=c_void_p,  # A `Py_tss_t`.
    _shelf_gap=_GAP,
    shelves=c_void_p * SHELVES,  # Freed small blocks, by their size. The GIL guards them, and the next two.
    shelved=c_int64,
    unshelved=c_int64,
    _gap=_GAP,
    resting=c_int64,  # Tells idle workers not to spin, since NumPy may want their cores.
    _second_gap=_GAP,
    allocations=c_int64,
    frees=c_int64,
    cache=c_void_p,  # The most recently freed large block.
    cache_lock=c_int64,
    costs=c_int64 * (2 * COSTS),  # Bodies whose work is unknown beforehand, each with what an item took last time.
)

# One `boundary.Input`. `find` and `match` are functions of matching.ll, and each reads the fields that it needs.
Input = _structure(
    "Input", find=c_void_p, holder=c_void_p, key=c_void_p, parent=c_int64, position=c_int64,
    match=c_void_p, type=c_void_p, expected=c_void_p, word=c_int64, count=c_int64, size=c_int64,
    flags_mask=c_int64, flags=c_int64, order=c_void_p, rows=c_int64, broadcast=c_int64, distinct=c_int64,
    children=c_void_p, read=c_void_p, family=c_int64, pointers=c_int64,
)  # fmt: skip

# What an input found: a borrowed object and, for an array, the addresses that it spans. See `pin_inputs` for `lock`.
Found = _structure("Found", object=c_void_p, low=c_int64, high=c_int64, call=c_void_p, lock=c_void_p)

# One `boundary.Form`. `box` is a function of boxing.ll, and `word` is where the form's values start.
Form = _structure(
    "Form", box=c_void_p, object=c_void_p, word=c_int64, count=c_int64, size=c_int64, flags=c_int64, children=c_void_p,
    write=c_void_p, pointers=c_int64, item=c_void_p,
)  # fmt: skip

HostCall = _structure(
    "HostCall",
    callee=c_void_p,
    takes=c_void_p,  # A row of forms: some that only have to be boxed first, and then those of the arguments.
    takes_count=c_int64,
    first=c_int64,  # The number of the first argument's form.
    positional=c_int64,
    keywords=c_void_p,  # As in a vectorcall.
    then=c_void_p,  # It may be null.
    gives=c_void_p,
    gives_count=c_int64,
    conform=c_void_p,  # Null if the result is only hoped for.
)

Variant = _structure(
    "Variant",
    positional=c_int64,
    keywords=c_void_p,
    inputs=c_void_p,
    input_count=c_int64,
    apart=c_void_p,  # Pairs of input numbers.
    apart_count=c_int64,
    word_count=c_int64,  # Enough for the parameters, and for the results that replace them.
    cell_count=c_int64,
    main=c_void_p,
    result=c_void_p,
    kept=c_void_p,  # The form of the copies that are put back if the call starts again. It may be null.
    host_calls=c_void_p,
    on_failure=c_void_p,
    function=c_void_p,
    previous=c_void_p,
)

# One call in progress. A failing check leaves the values for its message in `details`.
Call = _structure(
    "Call",
    fuel=c_int64,
    thread_state=c_void_p,  # CPython's, while the GIL is let go.
    stopped=c_int64,  # Whether a poll has failed.
    burnt=c_int64,  # The fuel that was spent before the last poll.
    stack_floor=c_void_p,  # The lowest that the stack may be at a call. It is set if the code makes any.
    pool=c_void_p,  # If this is only one thread's part in a job of that pool. Then it ends with the next two.
    whole=c_void_p,  # The call that the job belongs to, on that call's own thread.
    begin=c_int64,  # Of the chunk that is being run.
    variant=c_void_p,
    found=c_void_p,
    kept=c_void_p,
    reads_left=c_int64,  # Of borrowed containers. It is negative once the call has been given up.
    takes_turns=c_int64,  # Whether it needs the GIL between any two polls.
    pinned=c_int64,  # Whether it holds its inputs. The next three mean nothing until it does.
    released_at=c_int64,  # These are times in nanoseconds. This one is 0 until the GIL has been let go.
    hold_until=c_int64,
    signals_at=c_int64,
    close_heap=c_void_p,  # Null until the heap is used, and the fields up to `details` mean nothing until then.
    allowance=c_int64,  # The bytes that may be asked for before the next collection.
    objects=c_void_p,  # The newest.
    holds=c_void_p,  # The innermost.
    imports=c_void_p,  # The last container from outside that has to be written back.
    seen=c_void_p,  # A dict from the address of a container from outside to its copy's, or to 0 if it is tracked.
    spare_lists=c_int64,  # How many of the next there are: none until a collection.
    spares=c_void_p * SPARE_LISTS,  # Dead objects, by their number of words.
    arena_used=c_int64,
    arena=c_char * ARENA,  # For the first small objects, so that a short call needs no malloc.
    details=c_int64 * MAX_DETAILS,
)

# A range of a `thread.split`. A `piece` is how much of it may run between two polls, or 0 for all of it.
Job = _structure("Job", body=c_void_p, captured=c_void_p, begin=c_int64, count=c_int64, piece=c_int64, grain=c_int64)

# One for each thread of the pool. Its first cache line is all that a thread reads to run a chunk of this one's share.
Worker = _structure(
    "Worker", tickets=c_int64, job=Job, each=c_int16, team=c_int16, work=c_int32, _gap=c_char * 64,
    asleep=c_int64, alarm=c_void_p, pool=c_void_p, number=c_int64, thread=c_ulong,
    shunned=c_int64,  # Of member 0: the core that the workers keep off.
    benched_until=c_int64, called_at=c_int64, _second_gap=c_char * 64,
    seen_at=c_int64, reviewed_at=c_int64, used=c_int64, debt=c_int64, bench=c_int64, shy_until=c_int64,
    stalled_at=c_int64, _third_gap=c_char * 72,
)  # fmt: skip

Pool = _structure(
    "Pool", busy=c_int64, _gap=_GAP,
    size=c_int64, threads=c_int64, workers=c_void_p, retired=c_int64, alive=c_int64,
    failed_at=c_int64, status=c_int64, failure_lock=c_int64, details=c_int64 * MAX_DETAILS,
)  # fmt: skip
