; The heap of one call: objects from malloc, freed by marking and sweeping. Small ones are kept to be used again.
;
; A collection comes when as many bytes have been asked for as the last one left alive, so its cost is spread thin.

declare ptr @box(ptr, ptr, ptr)
declare ptr @find_owner(ptr, i64, ptr)
declare void @need_gil(ptr)
declare void @release(ptr, ptr, i64)
declare void @release_except(ptr, ptr, i64, ptr, i64)

@clear = external global i8
@deleted_key = external global i8
@list = external global i8

define internal void @open_heap(ptr %call) {
start:
  %close = load ptr, ptr %call[Call.close_heap]
  %open = icmp ne ptr %close, null
  br i1 %open, label %done, label %first
first:
  store ptr @close_heap, ptr %call[Call.close_heap]
  store i64 $LEAST_ALLOWANCE, ptr %call[Call.allowance]
  store ptr null, ptr %call[Call.objects]
  store ptr null, ptr %call[Call.holds]
  store ptr null, ptr %call[Call.imports]
  store ptr null, ptr %call[Call.seen]
  store i64 0, ptr %call[Call.spare_lists]
  store i64 0, ptr %call[Call.arena_used]
  br label %done
done:
  ret void
}

; `heap.new`. Null means that there is no memory.
define ptr @heap_new(ptr %call, i64 %count, i64 %stride, i64 %pointers, ptr %keep, i64 %keep_count) {
start:
  call void @open_heap(ptr %call)
  %allowance = load i64, ptr %call[Call.allowance]
  %due = icmp slt i64 %allowance, 0
  br i1 %due, label %collect, label %make
collect:
  %lists = load i64, ptr %call[Call.spare_lists]
  %missing = sub i64 $SPARE_LISTS, %lists
  %bytes = mul i64 %missing, $WORD
  call ptr @memset(ptr %call[Call.spares], i32 0, i64 %bytes)
  store i64 $SPARE_LISTS, ptr %call[Call.spare_lists]
  call void @collect(ptr %call, ptr %keep, i64 %keep_count)
  br label %make
make:
  %object = call ptr @new_object(ptr %call, i64 %count, i64 %stride, i64 %pointers)
  ret ptr %object
}

define internal ptr @new_object(ptr %call, i64 %count, i64 %stride, i64 %pointers) {
start:
  %item_size = shl i64 %stride, 3
  %product = call {i64, i1} @llvm.smul.with.overflow.i64(i64 %count, i64 %item_size)
  %size = extractvalue {i64, i1} %product, 0
  %overflows = extractvalue {i64, i1} %product, 1
  %total = add i64 %size, $HeapObject
  br i1 %overflows, label %none, label %possible
possible:
  %small = icmp ult i64 %size, $SPARED_UNDER
  br i1 %small, label %sort, label %clean
sort:
  %words = lshr i64 %size, 3
  %lists = load i64, ptr %call[Call.spare_lists]
  %listed = icmp ult i64 %words, %lists
  br i1 %listed, label %look, label %dirty
look:
  %spares = getelementptr ptr, ptr %call[Call.spares], i64 %words
  %spare = load ptr, ptr %spares
  %no_spare = icmp eq ptr %spare, null
  br i1 %no_spare, label %dirty, label %reuse
reuse:
  %next_spare = load ptr, ptr %spare[HeapObject.older]
  store ptr %next_spare, ptr %spares
  br label %clear
dirty:
  %start_of_rest = load i64, ptr %call[Call.arena_used]
  %end = add i64 %start_of_rest, %total
  %fits = icmp ule i64 %end, $ARENA
  br i1 %fits, label %carve, label %ask
carve:
  store i64 %end, ptr %call[Call.arena_used]
  %carved = getelementptr i8, ptr %call[Call.arena], i64 %start_of_rest
  br label %clear
ask:
  %bytes = call ptr @malloc(i64 %total)
  %no_bytes = icmp eq ptr %bytes, null
  br i1 %no_bytes, label %none, label %clear
clear:
  %used = phi ptr [%spare, %reuse], [%carved, %carve], [%bytes, %ask]
  call ptr @memset(ptr %used, i32 0, i64 %total)
  br label %fill
clean:
  %fuel = load i64, ptr %call[Call.fuel]
  %less_fuel = sub i64 %fuel, %count
  store i64 %less_fuel, ptr %call[Call.fuel]
  %zeroed = call ptr @calloc(i64 %total, i64 1)
  %no_pages = icmp eq ptr %zeroed, null
  br i1 %no_pages, label %none, label %fill
fill:
  %object = phi ptr [%used, %clear], [%zeroed, %clean]
  %narrow_stride = trunc i64 %stride to i32
  %narrow_pointers = trunc i64 %pointers to i16
  store i32 %narrow_stride, ptr %object[HeapObject.stride]
  store i16 %narrow_pointers, ptr %object[HeapObject.pointers]
  store i64 %size, ptr %object[HeapObject.size]
  %older = load ptr, ptr %call[Call.objects]
  store ptr %older, ptr %object[HeapObject.older]
  store ptr %object, ptr %call[Call.objects]
  %allowance = load i64, ptr %call[Call.allowance]
  %left = sub i64 %allowance, %total
  store i64 %left, ptr %call[Call.allowance]
  ret ptr %object
none:
  ret ptr null
}

; Put the unmarked ones among some objects on the stack of those to scan. Having a link is the mark.
define internal ptr @shade(ptr %stack, ptr %handles, i64 %count) {
start:
  br label %next
next:
  %i = phi i64 [0, %start], [%following, %look], [%following, %test], [%following, %push]
  %top = phi ptr [%stack, %start], [%top, %look], [%top, %test], [%object, %push]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %look, label %done
look:
  %following = add i64 %i, 1
  %object = load ptr, ptr %handles[%i]
  %nothing = icmp eq ptr %object, null
  br i1 %nothing, label %next, label %test
test:
  %link = load ptr, ptr %object[HeapObject.link]
  %marked = icmp ne ptr %link, null
  br i1 %marked, label %next, label %push
push:
  store ptr %top, ptr %object[HeapObject.link]
  br label %next
done:
  ret ptr %top
}

define internal void @collect(ptr %call, ptr %keep, i64 %keep_count) {
start:
  %kept = call ptr @shade(ptr %call, ptr %keep, i64 %keep_count)
  %imported = call ptr @shade(ptr %kept, ptr %call[Call.imports], i64 1)
  %innermost = load ptr, ptr %call[Call.holds]
  br label %next_hold
next_hold:
  %hold = phi ptr [%innermost, %start], [%outer, %held]
  %roots = phi ptr [%imported, %start], [%more_roots, %held]
  %outermost = icmp eq ptr %hold, null
  br i1 %outermost, label %pop, label %held
held:
  %outer = load ptr, ptr %hold[Hold.outer]
  %count = load i64, ptr %hold[Hold.count]
  %more_roots = call ptr @shade(ptr %roots, ptr %hold[Hold.handles], i64 %count)
  br label %next_hold
pop:
  %object = phi ptr [%roots, %next_hold], [%below, %open], [%stack, %next_item]
  %bottom = icmp eq ptr %object, %call
  br i1 %bottom, label %sweep, label %open
open:
  %below = load ptr, ptr %object[HeapObject.link]
  %size = load i64, ptr %object[HeapObject.size]
  %words = lshr i64 %size, 3
  %narrow_stride = load i32, ptr %object[HeapObject.stride]
  %narrow_pointers = load i16, ptr %object[HeapObject.pointers]
  %stride = zext i32 %narrow_stride to i64
  %pointers = zext i16 %narrow_pointers to i64
  %leaf = icmp eq i64 %pointers, 0
  br i1 %leaf, label %pop, label %next_item
next_item:
  %word = phi i64 [0, %open], [%following, %scan]
  %stack = phi ptr [%below, %open], [%higher, %scan]
  %more = icmp slt i64 %word, %words
  br i1 %more, label %scan, label %pop
scan:
  %item = getelementptr i64, ptr %object[HeapObject.data], i64 %word
  %higher = call ptr @shade(ptr %stack, ptr %item, i64 %pointers)
  %following = add i64 %word, %stride
  br label %next_item
sweep:
  %alive = call i64 @sweep(ptr %call)
  %allowance = call i64 @llvm.smax.i64(i64 %alive, i64 $LEAST_ALLOWANCE)
  store i64 %allowance, ptr %call[Call.allowance]
  ret void
}

; Free the unmarked objects and unmark the rest. It gives the bytes that those take.
define internal i64 @sweep(ptr %call) {
start:
  %head = getelementptr i8, ptr %call[Call.objects], i64 0
  br label %next
next:
  %place = phi ptr [%head, %start], [%older_place, %spare], [%place, %free], [%place, %keep]
  %alive = phi i64 [0, %start], [%more_alive, %spare], [%alive, %free], [%alive, %keep]
  %object = load ptr, ptr %place
  %end = icmp eq ptr %object, null
  br i1 %end, label %done, label %test
test:
  %older_place = getelementptr i8, ptr %object[HeapObject.older], i64 0
  %link = load ptr, ptr %object[HeapObject.link]
  %marked = icmp ne ptr %link, null
  %size = load i64, ptr %object[HeapObject.size]
  br i1 %marked, label %spare, label %dead
spare:
  store ptr null, ptr %object[HeapObject.link]
  %total = add i64 %size, $HeapObject
  %more_alive = add i64 %alive, %total
  br label %next
dead:
  %older = load ptr, ptr %older_place
  store ptr %older, ptr %place
  %owner = load ptr, ptr %object[HeapObject.owner]
  %plain = icmp eq ptr %owner, null
  %small = icmp ult i64 %size, $SPARED_UNDER
  %reusable = and i1 %plain, %small
  br i1 %reusable, label %keep, label %free
keep:
  %words = lshr i64 %size, 3
  %spares = getelementptr ptr, ptr %call[Call.spares], i64 %words
  %other = load ptr, ptr %spares
  store ptr %other, ptr %older_place
  store ptr %object, ptr %spares
  br label %next
free:
  call void @free_object(ptr %call, ptr %object)
  br label %next
done:
  ret i64 %alive
}

define internal void @free_object(ptr %call, ptr %object) {
start:
  %owner = load ptr, ptr %object[HeapObject.owner]
  %owns = icmp ne ptr %owner, null
  br i1 %owns, label %release, label %locate
release:
  call void @release(ptr %call, ptr %object[HeapObject.owner], i64 1)
  br label %locate
locate:
  %address = ptrtoint ptr %object to i64
  %arena = ptrtoint ptr %call[Call.arena] to i64
  %offset = sub i64 %address, %arena
  %carved = icmp ult i64 %offset, $ARENA
  br i1 %carved, label %done, label %free
free:
  call void @free(ptr %object)
  br label %done
done:
  ret void
}

; End the heap. With `publish`, first bring up to date the containers from outside, even if an exception is set.
; It gives the call's result, or null if that failed.
define ptr @close_heap(ptr %call, ptr %result, i64 %publish) {
start:
  %pending = alloca [3 x ptr]
  %first = load ptr, ptr %call[Call.imports]
  %wanted = icmp ne i64 %publish, 0
  %any = icmp ne ptr %first, null
  %needed = and i1 %wanted, %any
  br i1 %needed, label %fetch, label %free
fetch:
  call void @PyErr_Fetch(ptr %pending[0], ptr %pending[1], ptr %pending[2])
  %class = load ptr, ptr %pending[0]
  %raised = load ptr, ptr %pending[1]
  %traceback = load ptr, ptr %pending[2]
  br label %write
write:
  %record = phi ptr [%first, %fetch], [%earlier, %written]
  %import = getelementptr i8, ptr %record[HeapObject.data], i64 0
  %form = load ptr, ptr %import[Import.form]
  %object = call ptr @box(ptr %form, ptr %import[Import.container], ptr null)
  call void @Py_DecRef(ptr %object)
  %failed = icmp eq ptr %object, null
  br i1 %failed, label %drop, label %written
written:
  %earlier = load ptr, ptr %import[Import.earlier]
  %last = icmp eq ptr %earlier, null
  br i1 %last, label %restore, label %write
restore:
  call void @PyErr_Restore(ptr %class, ptr %raised, ptr %traceback)
  br label %free
drop:
  call void @Py_DecRef(ptr %class)
  call void @Py_DecRef(ptr %raised)
  call void @Py_DecRef(ptr %traceback)
  call void @Py_DecRef(ptr %result)
  br label %free
free:
  %answer = phi ptr [%result, %start], [%result, %restore], [null, %drop]
  %seen = load ptr, ptr %call[Call.seen]
  call void @Py_DecRef(ptr %seen)
  call void @free_chains(ptr %call, ptr %call[Call.objects], i64 1)
  %lists = load i64, ptr %call[Call.spare_lists]
  call void @free_chains(ptr %call, ptr %call[Call.spares], i64 %lists)
  ret ptr %answer
}

define internal void @free_chains(ptr %call, ptr %heads, i64 %count) {
start:
  br label %next
next:
  %i = phi i64 [0, %start], [%following, %link]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %chain, label %done
chain:
  %following = add i64 %i, 1
  %first = load ptr, ptr %heads[%i]
  br label %link
link:
  %object = phi ptr [%first, %chain], [%older, %each]
  %end = icmp eq ptr %object, null
  br i1 %end, label %next, label %each
each:
  %older = load ptr, ptr %object[HeapObject.older]
  call void @free_object(ptr %call, ptr %object)
  br label %link
done:
  ret void
}

; Add a holder to an owner, and give how many it had.
define internal i64 @retain(ptr %call, ptr %owner) {
start:
  %address = ptrtoint ptr %owner to i64
  %is_object = trunc i64 %address to i1
  br i1 %is_object, label %object, label %internal
object:
  %untagged = getelementptr i8, ptr %owner, i64 -1
  call void @need_gil(ptr %call)
  %references = load i64, ptr %untagged[Object.references]
  call void @Py_IncRef(ptr %untagged)
  ret i64 %references
internal:
  %unowned = icmp eq ptr %owner, null
  br i1 %unowned, label %nothing, label %block
block:
  %holders = atomicrmw add ptr %owner[Block.holders], i64 1 monotonic
  ret i64 %holders
nothing:
  ret i64 0
}

; `heap.own`. Memory that only a slot held so far counts towards the next collection.
define void @heap_own(ptr %call, ptr %object, ptr %owner, i64 %size) {
  store ptr %owner, ptr %object[HeapObject.owner]
  %holders = call i64 @retain(ptr %call, ptr %owner)
  %new = icmp eq i64 %holders, 1
  %charge = select i1 %new, i64 %size, i64 0
  %own_size = load i64, ptr %object[HeapObject.size]
  %weight = add i64 %own_size, %charge
  store i64 %weight, ptr %object[HeapObject.size]
  %allowance = load i64, ptr %call[Call.allowance]
  %left = sub i64 %allowance, %charge
  store i64 %left, ptr %call[Call.allowance]
  ret void
}

; `heap.share`.
define void @heap_share(ptr %call, ptr %cells, i64 %count, ptr %owner, ptr %keep, i64 %keep_count) {
start:
  %held = call ptr @find_owner(ptr %cells, i64 %count, ptr %owner)
  %new = icmp eq ptr %held, null
  br i1 %new, label %hold, label %done
hold:
  call i64 @retain(ptr %call, ptr %owner)
  call void @release_except(ptr %call, ptr %cells, i64 %count, ptr %keep, i64 %keep_count)
  %cell = call ptr @find_owner(ptr %cells, i64 %count, ptr null)
  store ptr %owner, ptr %cell
  br label %done
done:
  ret void
}

; `heap.hold`, given a `Hold` in the caller's frame.
define void @heap_hold(ptr %call, ptr %hold) {
  call void @open_heap(ptr %call)
  %outer = load ptr, ptr %call[Call.holds]
  store ptr %outer, ptr %hold[Hold.outer]
  store ptr %hold, ptr %call[Call.holds]
  ret void
}

define void @heap_unhold(ptr %call) {
  %hold = load ptr, ptr %call[Call.holds]
  %outer = load ptr, ptr %hold[Hold.outer]
  store ptr %outer, ptr %call[Call.holds]
  ret void
}
