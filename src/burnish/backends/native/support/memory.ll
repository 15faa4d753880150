; Blocks of memory, and the slots that hold them.
;
; An owner is null, a Block, or the address of a Python object plus one. A slot is a row of cells, and a cell holds one
; reference to an owner. A block gains a holder only through one that it has, so its last holder needs no atomics.

; It gives up soon, since after a fork the thread that has the lock may not exist.
define internal i1 @try_lock(ptr %flag) {
start:
  br label %try
try:
  %tries = phi i64 [0, %start], [%more_tries, %wait]
  %was = atomicrmw xchg ptr %flag, i64 1 acquire
  %won = icmp eq i64 %was, 0
  br i1 %won, label %done, label %wait
wait:
  call void @yield_core()
  %more_tries = add i64 %tries, 1
  %patient = icmp slt i64 %tries, 100
  br i1 %patient, label %try, label %done
done:
  ret i1 %won
}

; Whether pages that the system zeroes when they are first touched beat clearing old ones.
define internal i1 @wants_fresh_pages(i64 %size, i64 %zeroed) {
  %bytes = mul i64 %size, %zeroed
  %fresh = icmp uge i64 %bytes, $LAZILY_ZEROED_FROM
  ret i1 %fresh
}

; A block with one holder, or null. What the cache keeps is never the reason for a failure.
define internal ptr @allocate(i64 %size, i64 %zeroed) {
start:
  %block = call ptr @try_to_allocate(i64 %size, i64 %zeroed)
  %failed = icmp eq ptr %block, null
  br i1 %failed, label %retry, label %done
done:
  ret ptr %block
retry:
  call i1 @cache(ptr null, i64 0)
  %second = call ptr @try_to_allocate(i64 %size, i64 %zeroed)
  ret ptr %second
}

; Zero just if the code that is running for this call holds the GIL.
define internal i64 @lacks_gil(ptr %call) {
  %thread_state = load i64, ptr %call[Call.thread_state]
  %pool = load i64, ptr %call[Call.pool]
  %either = or i64 %thread_state, %pool
  ret i64 %either
}

; `allocate` for compiled code. A small block from a shelf takes no malloc and no atomics.
define internal ptr @allocate_for(ptr %call, i64 %size, i64 %zeroed) {
start:
  %small = icmp ult i64 %size, $SHELVED_UNDER
  br i1 %small, label %ask, label %new
ask:
  %lacks_gil = call i64 @lacks_gil(ptr %call)
  %number = lshr i64 %size, $SHELF_SHIFT
  %shelf = getelementptr ptr, ptr @shared[Shared.shelves], i64 %number
  %has_gil = icmp eq i64 %lacks_gil, 0
  br i1 %has_gil, label %look, label %new
look:
  %block = load ptr, ptr %shelf
  %bare = icmp eq ptr %block, null
  br i1 %bare, label %new, label %take
take:
  %under = load ptr, ptr %block[Block.older]
  store ptr %under, ptr %shelf
  %taken = load i64, ptr @shared[Shared.unshelved]
  %more = add i64 %taken, 1
  store i64 %more, ptr @shared[Shared.unshelved]
  call void @prepare(ptr %block, i64 %size, i64 %zeroed)
  ret ptr %block
new:
  %made = call ptr @allocate(i64 %size, i64 %zeroed)
  ret ptr %made
}

; `drop_block`, with the GIL. Any other holder must be an array, which needs that too, or else this same thread.
define internal void @shelve(ptr %block) {
start:
  %holders = load atomic i64, ptr %block[Block.holders] acquire, align 8
  %only = icmp eq i64 %holders, 1
  br i1 %only, label %dead, label %shared
shared:
  %others = sub i64 %holders, 1
  store i64 %others, ptr %block[Block.holders]
  ret void
dead:
  %capacity = load i64, ptr %block[Block.capacity]
  %small = icmp ult i64 %capacity, $SHELVED_UNDER
  br i1 %small, label %look, label %drop
look:
  %number = lshr i64 %capacity, $SHELF_SHIFT
  %shelf = getelementptr ptr, ptr @shared[Shared.shelves], i64 %number
  %top = load ptr, ptr %shelf
  %bare = icmp eq ptr %top, null
  br i1 %bare, label %put, label %measure
measure:
  %under = load i64, ptr %top[Block.height]
  %higher = add i64 %under, 1
  %has_room = icmp slt i64 %higher, $SHELF_HEIGHT
  br i1 %has_room, label %put, label %drop
put:
  %height = phi i64 [0, %look], [%higher, %measure]
  store i64 %height, ptr %block[Block.height]
  store ptr %top, ptr %block[Block.older]
  store ptr %block, ptr %shelf
  %count = load i64, ptr @shared[Shared.shelved]
  %more = add i64 %count, 1
  store i64 %more, ptr @shared[Shared.shelved]
  ret void
drop:
  call void @drop_block(ptr %block)
  ret void
}

define internal ptr @try_to_allocate(i64 %size, i64 %zeroed) {
start:
  %small = icmp ult i64 %size, $CACHED_FROM
  br i1 %small, label %heap, label %large
large:
  %negative = icmp slt i64 %size, 0
  br i1 %negative, label %none, label %possible
possible:
  %fresh = call i1 @wants_fresh_pages(i64 %size, i64 %zeroed)
  br i1 %fresh, label %map, label %look
look:
  %cached = call ptr @take_cached(i64 %size)
  %hit = icmp ne ptr %cached, null
  br i1 %hit, label %dirty, label %uncached
uncached:
  %huge = icmp uge i64 %size, $HUGE_PAGE
  br i1 %huge, label %map, label %heap
map:
  %mapped = call ptr @map_block(i64 %size)
  %have_pages = icmp ne ptr %mapped, null
  br i1 %have_pages, label %done, label %none
heap:
  %capacity = or i64 %size, $SHELF_MASK
  %padded = add i64 %capacity, 128
  %origin = call ptr @malloc(i64 %padded)
  %have_bytes = icmp ne ptr %origin, null
  br i1 %have_bytes, label %place, label %none
place:
  %placed = call ptr @place_block(ptr %origin, i64 63, i64 0, i64 %capacity, i64 0)
  br label %dirty
dirty:
  %used = phi ptr [%cached, %look], [%placed, %place]
  call void @prepare(ptr %used, i64 %size, i64 %zeroed)
  br label %done
done:
  %block = phi ptr [%mapped, %map], [%used, %dirty]
  store i64 1, ptr %block[Block.holders]
  atomicrmw add ptr @shared[Shared.allocations], i64 1 monotonic
  ret ptr %block
none:
  ret ptr null
}

define internal ptr @place_block(ptr %origin, i64 %alignment_mask, i64 %shift, i64 %size, i64 %mapped) {
  %address = ptrtoint ptr %origin to i64
  %negated = sub i64 0, %address
  %padding = and i64 %negated, %alignment_mask
  %offset = add i64 %padding, %shift
  %block = getelementptr i8, ptr %origin, i64 %offset
  store i64 %size, ptr %block[Block.capacity]
  store i64 %size, ptr %block[Block.size]
  store ptr null, ptr %block[Block.array]
  store ptr %origin, ptr %block[Block.origin]
  store i64 %mapped, ptr %block[Block.mapped]
  ret ptr %block
}

define internal void @prepare(ptr %block, i64 %size, i64 %zeroed) {
start:
  store i64 %size, ptr %block[Block.size]
  %wanted = icmp ne i64 %zeroed, 0
  br i1 %wanted, label %clear, label %done
clear:
  call ptr @memset(ptr %block[Block.data], i32 0, i64 %size)
  br label %done
done:
  ret void
}

; Each block starts at another offset into its first huge page, or the arrays of one loop would share cache sets.
define internal ptr @map_block(i64 %size) {
start:
  %serial = load atomic i64, ptr @shared[Shared.allocations] monotonic, align 8
  %colour = and i64 %serial, 15
  %shift = mul i64 %colour, $STAGGER
  %shifted = add i64 %size, %shift
  %length = add i64 %shifted, $MAPPING_SLACK
  %origin = call ptr @map_pages(i64 %length)
  %failed = icmp eq ptr %origin, null
  br i1 %failed, label %none, label %place
place:
  %mask = sub i64 $HUGE_PAGE, 1
  %block = call ptr @place_block(ptr %origin, i64 %mask, i64 %shift, i64 %size, i64 %length)
  ret ptr %block
none:
  ret ptr null
}

; The most recently cached block that wastes no more than a quarter, or null.
define internal ptr @take_cached(i64 %size) {
start:
  %allowed = lshr i64 %size, 2
  %head = getelementptr i8, ptr @shared[Shared.cache], i64 0
  %locked = call i1 @try_lock(ptr @shared[Shared.cache_lock])
  br i1 %locked, label %next, label %busy
busy:
  ret ptr null
next:
  %link = phi ptr [%head, %start], [%older_link, %test]
  %block = load ptr, ptr %link
  %end = icmp eq ptr %block, null
  br i1 %end, label %done, label %test
test:
  %older_link = getelementptr i8, ptr %block[Block.older], i64 0
  %capacity = load i64, ptr %block[Block.capacity]
  %waste = sub i64 %capacity, %size
  %fits = icmp ule i64 %waste, %allowed
  br i1 %fits, label %unlink, label %next
unlink:
  %older = load ptr, ptr %older_link
  store ptr %older, ptr %link
  br label %done
done:
  store atomic i64 0, ptr @shared[Shared.cache_lock] release, align 8
  ret ptr %block
}

; Put a block first in the cache, if one is given, and free those that do not fit in `room`. It fails if that is busy.
define internal i1 @cache(ptr %new, i64 %room) {
start:
  %head = getelementptr i8, ptr @shared[Shared.cache], i64 0
  %locked = call i1 @try_lock(ptr @shared[Shared.cache_lock])
  br i1 %locked, label %open, label %busy
busy:
  ret i1 false
open:
  %given = icmp ne ptr %new, null
  br i1 %given, label %add, label %next
add:
  %first = load ptr, ptr %head
  store ptr %first, ptr %new[Block.older]
  store ptr %new, ptr %head
  br label %next
next:
  %link = phi ptr [%head, %open], [%head, %add], [%older_link, %test], [%link, %evict]
  %before = phi i64 [0, %open], [0, %add], [%total, %test], [%before, %evict]
  %block = load ptr, ptr %link
  %end = icmp eq ptr %block, null
  br i1 %end, label %done, label %test
test:
  %older_link = getelementptr i8, ptr %block[Block.older], i64 0
  %capacity = load i64, ptr %block[Block.capacity]
  %charge = call i64 @llvm.smax.i64(i64 %capacity, i64 $LEAST_CHARGE)
  %total = add i64 %before, %charge
  %fits = icmp ule i64 %total, %room
  br i1 %fits, label %next, label %evict
evict:
  %older = load ptr, ptr %older_link
  store ptr %older, ptr %link
  call void @give_back(ptr %block)
  br label %next
done:
  store atomic i64 0, ptr @shared[Shared.cache_lock] release, align 8
  ret i1 true
}

define internal void @give_back(ptr %block) {
start:
  %origin = load ptr, ptr %block[Block.origin]
  %length = load i64, ptr %block[Block.mapped]
  %from_heap = icmp eq i64 %length, 0
  br i1 %from_heap, label %heap, label %unmap
heap:
  call void @free(ptr %origin)
  ret void
unmap:
  call void @unmap_pages(ptr %origin, i64 %length)
  ret void
}

define internal void @drop_block(ptr %block) {
start:
  %holders = load atomic i64, ptr %block[Block.holders] acquire, align 8
  %only = icmp eq i64 %holders, 1
  br i1 %only, label %dead, label %shared
shared:
  %before = atomicrmw sub ptr %block[Block.holders], i64 1 acq_rel
  %last = icmp eq i64 %before, 1
  br i1 %last, label %dead, label %done
dead:
  atomicrmw add ptr @shared[Shared.frees], i64 1 monotonic
  %capacity = load i64, ptr %block[Block.capacity]
  %small = icmp ult i64 %capacity, $CACHED_FROM
  br i1 %small, label %free, label %keep
free:
  call void @give_back(ptr %block)
  ret void
keep:
  %cached = call i1 @cache(ptr %block, i64 $CACHE_BYTES)
  br i1 %cached, label %done, label %free
done:
  ret void
}

; Empty some cells.
define void @release(ptr %call, ptr %cells, i64 %count) {
start:
  br label %next
next:
  %i = phi i64 [0, %start], [%following, %look], [%following, %object], [%following, %shelve], [%following, %drop]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %look, label %done
look:
  %following = add i64 %i, 1
  %owner = load ptr, ptr %cells[%i]
  %empty = icmp eq ptr %owner, null
  br i1 %empty, label %next, label %full
full:
  store ptr null, ptr %cells[%i]
  %address = ptrtoint ptr %owner to i64
  %is_object = trunc i64 %address to i1
  br i1 %is_object, label %object, label %block
object:
  %untagged = getelementptr i8, ptr %owner, i64 -1
  call void @need_gil(ptr %call)
  call void @Py_DecRef(ptr %untagged)
  br label %next
block:
  %lacks_gil = call i64 @lacks_gil(ptr %call)
  %has_gil = icmp eq i64 %lacks_gil, 0
  br i1 %has_gil, label %shelve, label %drop
shelve:
  call void @shelve(ptr %owner)
  br label %next
drop:
  call void @drop_block(ptr %owner)
  br label %next
done:
  ret void
}

; The first cell that holds this owner, or null.
define ptr @find_owner(ptr %cells, i64 %count, ptr %owner) {
start:
  br label %next
next:
  %i = phi i64 [0, %start], [%following, %look]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %look, label %absent
look:
  %following = add i64 %i, 1
  %cell = getelementptr ptr, ptr %cells, i64 %i
  %held = load ptr, ptr %cell
  %same = icmp eq ptr %held, %owner
  br i1 %same, label %found, label %next
found:
  ret ptr %cell
absent:
  ret ptr null
}

; `mem.acquire`. The slot has more cells than there are owners to keep. Null means that there is no memory.
define ptr @acquire(ptr %call, ptr %cells, i64 %size, i64 %zeroed, ptr %keep, i64 %keep_count) {
start:
  %words = lshr i64 %size, 3
  %cleared = mul i64 %words, %zeroed
  %fuel = load i64, ptr %call[Call.fuel]
  %less_fuel = sub i64 %fuel, %cleared
  store i64 %less_fuel, ptr %call[Call.fuel]
  br label %next
next:
  %cell = phi ptr [%cells, %start], [%following, %full]
  %owner = load ptr, ptr %cell
  %empty = icmp eq ptr %owner, null
  br i1 %empty, label %replace, label %full
full:
  %following = getelementptr ptr, ptr %cell, i64 1
  %kept = call ptr @find_owner(ptr %keep, i64 %keep_count, ptr %owner)
  %spare = icmp eq ptr %kept, null
  br i1 %spare, label %inspect, label %next
inspect:
  %address = ptrtoint ptr %owner to i64
  %is_object = trunc i64 %address to i1
  br i1 %is_object, label %drop, label %measure
measure:
  %holders = load atomic i64, ptr %owner[Block.holders] acquire, align 8
  %capacity = load i64, ptr %owner[Block.capacity]
  %shared = icmp ne i64 %holders, 1
  %short = icmp ult i64 %capacity, %size
  %fresh = call i1 @wants_fresh_pages(i64 %size, i64 %zeroed)
  %unfit = or i1 %shared, %short
  %unwanted = or i1 %unfit, %fresh
  br i1 %unwanted, label %drop, label %reuse
reuse:
  call void @prepare(ptr %owner, i64 %size, i64 %zeroed)
  ret ptr %owner
drop:
  call void @release(ptr %call, ptr %cell, i64 1)
  br label %replace
replace:
  %block = call ptr @allocate_for(ptr %call, i64 %size, i64 %zeroed)
  store ptr %block, ptr %cell
  ret ptr %block
}

; The NumPy memory handler (NEP 49) of the arrays that own a block.

define ptr @handler_malloc(ptr %context, i64 %size) {
  %data = call ptr @allocate_data(i64 %size, i64 0)
  ret ptr %data
}

define ptr @handler_calloc(ptr %context, i64 %count, i64 %item_size) {
  %size = mul i64 %count, %item_size
  %data = call ptr @allocate_data(i64 %size, i64 1)
  ret ptr %data
}

define internal ptr @allocate_data(i64 %size, i64 %zeroed) {
  %block = call ptr @allocate(i64 %size, i64 %zeroed)
  %failed = icmp eq ptr %block, null
  %data = select i1 %failed, ptr null, ptr %block[Block.data]
  ret ptr %data
}

define ptr @handler_realloc(ptr %context, ptr %old, i64 %size) {
start:
  %new = call ptr @allocate_data(i64 %size, i64 0)
  %failed = icmp eq ptr %new, null
  br i1 %failed, label %done, label %move
move:
  %block = getelementptr i8, ptr %old, i64 -$Block
  %old_size = load i64, ptr %block[Block.size]
  %common = call i64 @llvm.smin.i64(i64 %old_size, i64 %size)
  call ptr @memcpy(ptr %new, ptr %old, i64 %common)
  store ptr null, ptr %block[Block.array]
  call void @drop_block(ptr %block)
  br label %done
done:
  ret ptr %new
}

; NumPy frees with the GIL, as its own handler needs. It may reallocate without. An array that was passed to Python may
; die in any thread, while the call that still holds its block runs on without the GIL.
define void @handler_free(ptr %context, ptr %data, i64 %size) {
start:
  %block = getelementptr i8, ptr %data, i64 -$Block
  store ptr null, ptr %block[Block.array]
  %holders = load atomic i64, ptr %block[Block.holders] acquire, align 8
  %only = icmp eq i64 %holders, 1
  br i1 %only, label %last, label %shared
last:
  call void @shelve(ptr %block)
  ret void
shared:
  call void @drop_block(ptr %block)
  ret void
}
