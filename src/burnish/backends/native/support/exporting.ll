; Boxers for what is on the heap. A container's owner is its *twin*: the Python object that it is one with.

define ptr @box_packed(ptr %form, ptr %own, ptr %words, ptr %found) {
  %size = load i64, ptr %form[Form.size]
  %bytes = shl i64 %size, 3
  %copy = alloca i64, i64 %size
  %object = load ptr, ptr %own
  call ptr @memcpy(ptr %copy, ptr %object[HeapObject.data], i64 %bytes)
  %array = call ptr @box_child(ptr %form, i64 0, ptr %copy)
  ret ptr %array
}

define internal ptr @box_child(ptr %form, i64 %number, ptr %words) {
  %children = load ptr, ptr %form[Form.children]
  %child = load ptr, ptr %children[%number]
  %object = call ptr @box(ptr %child, ptr %words, ptr null)
  ret ptr %object
}

; `write` gives a container's items to its twin, or to a new object if that is null. Twins are written only as the
; call ends, so the link is free to say that one has been.
define ptr @box_container(ptr %form, ptr %own, ptr %words, ptr %found) {
start:
  %container = load ptr, ptr %own
  %sharing = load i64, ptr %form[Form.flags]
  %owner = load ptr, ptr %container[HeapObject.owner]
  %shared = icmp ne i64 %sharing, $COPIED
  %has_owner = icmp ne ptr %owner, null
  %paired = and i1 %shared, %has_owner
  %untagged = getelementptr i8, ptr %owner, i64 -1
  %twin = select i1 %paired, ptr %untagged, ptr null
  br i1 %paired, label %known, label %write
known:
  %link = load ptr, ptr %container[HeapObject.link]
  %unwritten = icmp eq ptr %link, null
  %changed = icmp eq i64 %sharing, $CHANGED
  %stale = and i1 %unwritten, %changed
  br i1 %stale, label %write, label %same
same:
  %again = call ptr @Py_NewRef(ptr %twin)
  ret ptr %again
write:
  %header = getelementptr i8, ptr %container[HeapObject.data], i64 0
  %items = load ptr, ptr %header[$ITEMS]
  %writer = load ptr, ptr %form[Form.write]
  %object = call ptr %writer(ptr %form, ptr %header, ptr %items[HeapObject.data], ptr %twin)
  %made = icmp ne ptr %object, null
  %lasting = and i1 %made, %shared
  br i1 %lasting, label %written, label %done
written:
  store ptr %container, ptr %container[HeapObject.link]
  br i1 %paired, label %done, label %pair
pair:
  call void @pair_with(ptr %container, ptr %object)
  br label %done
done:
  ret ptr %object
}

define ptr @write_list(ptr %form, ptr %header, ptr %first, ptr %twin) {
  %list = call ptr @write_from(ptr %form, ptr %header, ptr %first, ptr %twin, i64 0)
  ret ptr %list
}

; The twin has the first `kept` items already.
define internal ptr @write_from(ptr %form, ptr %header, ptr %items, ptr %twin, i64 %kept) {
start:
  %whole_length = load i64, ptr %header[$LENGTH]
  %length = sub i64 %whole_length, %kept
  %stride = load i64, ptr %form[Form.size]
  %skipped = mul i64 %kept, %stride
  %first = getelementptr i64, ptr %items, i64 %skipped
  %children = load ptr, ptr %form[Form.children]
  %list = call ptr @PyList_New(i64 %length)
  %no_memory = icmp eq ptr %list, null
  br i1 %no_memory, label %failed, label %made
made:
  %empty = icmp eq i64 %length, 0
  br i1 %empty, label %full, label %prepare
prepare:
  %child = load ptr, ptr %children
  %boxer = load ptr, ptr %child[Form.box]
  %word = load i64, ptr %child[Form.word]
  %objects = load ptr, ptr %list[List.items]
  br label %each
each:
  %i = phi i64 [0, %prepare], [%following, %next]
  %offset = mul i64 %i, %stride
  %words = getelementptr i64, ptr %first, i64 %offset
  %item = call ptr %boxer(ptr %child, ptr %words[%word], ptr %words, ptr null)
  store ptr %item, ptr %objects[%i]
  %no_item = icmp eq ptr %item, null
  br i1 %no_item, label %failed, label %next
next:
  %following = add i64 %i, 1
  %more = icmp slt i64 %following, %length
  br i1 %more, label %each, label %full
full:
  %new = icmp eq ptr %twin, null
  br i1 %new, label %done, label %replace
replace:
  %old_length = load i64, ptr %twin[List.length]
  %status = call i32 @PyList_SetSlice(ptr %twin, i64 %kept, i64 %old_length, ptr %list)
  %replaced = icmp eq i32 %status, 0
  br i1 %replaced, label %same, label %failed
same:
  call void @Py_DecRef(ptr %list)
  %again = call ptr @Py_NewRef(ptr %twin)
  ret ptr %again
done:
  ret ptr %list
failed:
  call void @Py_DecRef(ptr %list)
  ret ptr null
}

; For the twin of a list whose items are one number each. It replaces only those that differ, by way of `item`.
define ptr @write_numbers(ptr %form, ptr %header, ptr %first, ptr %twin) {
start:
  %old_words = alloca [$BATCH x i64]
  %new = icmp eq ptr %twin, null
  br i1 %new, label %whole, label %batch
batch:
  %done = phi i64 [0, %start], [%i, %next]
  %length = load i64, ptr %header[$LENGTH]
  %old_length = load i64, ptr %twin[List.length]
  %common = call i64 @llvm.smin.i64(i64 %length, i64 %old_length)
  %left = sub i64 %common, %done
  %wanted = call i64 @llvm.smin.i64(i64 %left, i64 $BATCH)
  %objects = load ptr, ptr %twin[List.items]
  %item = load ptr, ptr %form[Form.item]
  %count = call i64 @read_numbers(ptr %item, ptr %objects[%done], i64 %wanted, ptr %old_words)
  %end = add i64 %done, %count
  %any = icmp sgt i64 %count, 0
  br i1 %any, label %next, label %rest
next:
  %i = phi i64 [%done, %batch], [%following, %compare], [%following, %replace]
  %more = icmp slt i64 %i, %end
  br i1 %more, label %compare, label %batch
compare:
  %following = add i64 %i, 1
  %at = sub i64 %i, %done
  %was = load i64, ptr %old_words[%at]
  %is = load i64, ptr %first[%i]
  %same = icmp eq i64 %was, %is
  br i1 %same, label %next, label %box
box:
  %number = call ptr @box_child(ptr %form, i64 0, ptr %first[%i])
  %no_number = icmp eq ptr %number, null
  br i1 %no_number, label %failed, label %replace
replace:
  %old = load ptr, ptr %objects[%i]
  store ptr %number, ptr %objects[%i]
  call void @Py_DecRef(ptr %old)
  br label %next
rest:
  %updated = call ptr @write_from(ptr %form, ptr %header, ptr %first, ptr %twin, i64 %done)
  ret ptr %updated
whole:
  %made = call ptr @write_list(ptr %form, ptr %header, ptr %first, ptr null)
  ret ptr %made
failed:
  ret ptr null
}

define ptr @write_tuple(ptr %form, ptr %header, ptr %first, ptr %twin) {
start:
  %list = call ptr @write_list(ptr %form, ptr %header, ptr %first, ptr null)
  %failed = icmp eq ptr %list, null
  br i1 %failed, label %none, label %convert
convert:
  %tuple = call ptr @PyList_AsTuple(ptr %list)
  call void @Py_DecRef(ptr %list)
  ret ptr %tuple
none:
  ret ptr null
}

; The twin with nothing in it, or else a new instance of `object`.
define internal ptr @emptied(ptr %form, ptr %twin) {
start:
  %new = icmp eq ptr %twin, null
  br i1 %new, label %make, label %clear
make:
  %type = load ptr, ptr %form[Form.object]
  %made = call ptr @PyObject_CallNoArgs(ptr %type)
  ret ptr %made
clear:
  %none = call ptr @PyObject_CallOneArg(ptr @clear, ptr %twin)
  call void @Py_DecRef(ptr %none)
  %failed = icmp eq ptr %none, null
  %cleared = select i1 %failed, ptr null, ptr %twin
  call void @Py_IncRef(ptr %cleared)
  ret ptr %cleared
}

define ptr @write_dict(ptr %form, ptr %header, ptr %first, ptr %twin) {
start:
  %fill = load i64, ptr %header[$FILL]
  %stride = load i64, ptr %form[Form.size]
  %pointers = load i64, ptr %form[Form.pointers]
  %dict = call ptr @emptied(ptr %form, ptr %twin)
  %no_memory = icmp eq ptr %dict, null
  br i1 %no_memory, label %failed, label %next
next:
  %i = phi i64 [0, %start], [%following, %look], [%following, %judge]
  %more = icmp slt i64 %i, %fill
  br i1 %more, label %look, label %done
look:
  %following = add i64 %i, 1
  %word = mul i64 %i, %stride
  %words = getelementptr i64, ptr %first, i64 %word
  %mark = load i64, ptr %words[%pointers]
  %deleted = icmp eq i64 %mark, 0
  br i1 %deleted, label %next, label %box_key
box_key:
  %key = call ptr @box_child(ptr %form, i64 0, ptr %words)
  %no_key = icmp eq ptr %key, null
  br i1 %no_key, label %failed, label %box_value
box_value:
  %value = call ptr @box_child(ptr %form, i64 1, ptr %words)
  %no_value = icmp eq ptr %value, null
  br i1 %no_value, label %judge, label %insert
insert:
  %outcome = call i32 @PyDict_SetItem(ptr %dict, ptr %key, ptr %value)
  br label %judge
judge:
  %status = phi i32 [-1, %box_value], [%outcome, %insert]
  call void @Py_DecRef(ptr %key)
  call void @Py_DecRef(ptr %value)
  %inserted = icmp eq i32 %status, 0
  br i1 %inserted, label %next, label %failed
done:
  ret ptr %dict
failed:
  call void @Py_DecRef(ptr %dict)
  ret ptr null
}

; Slot for slot, since adding the items one by one could give another order.
define ptr @write_set(ptr %form, ptr %header, ptr %first, ptr %twin) {
start:
  %capacity = load i64, ptr %header[$CAPACITY]
  %stride = load i64, ptr %form[Form.size]
  %pointers = load i64, ptr %form[Form.pointers]
  %set = call ptr @emptied(ptr %form, ptr %twin)
  %no_memory = icmp eq ptr %set, null
  br i1 %no_memory, label %failed, label %measure
measure:
  %finger = load i64, ptr %header[$EXTRA]
  store i64 %finger, ptr %set[Set.finger]
  %least = load i64, ptr %set[Set.mask]
  %mask = sub i64 %capacity, 1
  %fits = icmp sle i64 %mask, %least
  br i1 %fits, label %next, label %enlarge
enlarge:
  %larger = call ptr @PyMem_Calloc(i64 %capacity, i64 $SetSlot)
  %no_table = icmp eq ptr %larger, null
  br i1 %no_table, label %exhausted, label %install
install:
  store ptr %larger, ptr %set[Set.table]
  store i64 %mask, ptr %set[Set.mask]
  br label %next
next:
  %i = phi i64 [0, %measure], [0, %install], [%following, %look], [%following, %place]
  %more = icmp slt i64 %i, %capacity
  br i1 %more, label %look, label %done
look:
  %following = add i64 %i, 1
  %word = mul i64 %i, %stride
  %words = getelementptr i64, ptr %first, i64 %word
  %marks = getelementptr i64, ptr %words, i64 %pointers
  %state = load i64, ptr %marks[1]
  switch i64 %state, label %next [i64 $PRESENT, label %present i64 $DELETED, label %place]
present:
  %own_hash = load i64, ptr %marks[0]
  %item = call ptr @box_child(ptr %form, i64 0, ptr %words)
  %no_item = icmp eq ptr %item, null
  br i1 %no_item, label %failed, label %place
place:
  %key = phi ptr [@deleted_key, %look], [%item, %present]
  %hash = phi i64 [-1, %look], [%own_hash, %present]
  %counts = phi i64 [0, %look], [1, %present]
  %table = load ptr, ptr %set[Set.table]
  %slot = getelementptr [$SetSlot x i8], ptr %table, i64 %i
  store ptr %key, ptr %slot[SetSlot.key]
  store i64 %hash, ptr %slot[SetSlot.hash]
  %fill = load i64, ptr %set[Set.fill]
  %used = load i64, ptr %set[Set.used]
  %more_fill = add i64 %fill, 1
  %more_used = add i64 %used, %counts
  store i64 %more_fill, ptr %set[Set.fill]
  store i64 %more_used, ptr %set[Set.used]
  br label %next
done:
  ret ptr %set
exhausted:
  call ptr @PyErr_NoMemory()
  br label %failed
failed:
  call void @Py_DecRef(ptr %set)
  ret ptr null
}

; `object` is the tuple of the fields' names.
define ptr @write_fields(ptr %form, ptr %header, ptr %words, ptr %twin) {
start:
  %names = load ptr, ptr %form[Form.object]
  %count = load i64, ptr %form[Form.count]
  br label %next
next:
  %i = phi i64 [0, %start], [%following, %set]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %each, label %done
each:
  %following = add i64 %i, 1
  %value = call ptr @box_child(ptr %form, i64 %i, ptr %words)
  %no_value = icmp eq ptr %value, null
  br i1 %no_value, label %failed, label %set
set:
  %place = getelementptr ptr, ptr %names[Tuple.items], i64 %i
  %name = load ptr, ptr %place
  %status = call i32 @PyObject_SetAttr(ptr %twin, ptr %name, ptr %value)
  call void @Py_DecRef(ptr %value)
  %assigned = icmp eq i32 %status, 0
  br i1 %assigned, label %next, label %failed
done:
  %again = call ptr @Py_NewRef(ptr %twin)
  ret ptr %again
failed:
  ret ptr null
}
