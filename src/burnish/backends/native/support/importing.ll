; Matchers that copy Python's containers to the heap. Nothing is collected meanwhile.
;
; The children of an input describe an item, and each one's `word` counts from the start of that item.

declare i64 @match_int(ptr, ptr, ptr, ptr)
declare i64 @match_real(ptr, ptr, ptr, ptr)

define internal i1 @match_item(ptr %input, ptr %object, ptr %words, ptr %record) {
start:
  %type = load ptr, ptr %input[Input.type]
  %actual = load ptr, ptr %object[Object.type]
  %any_type = icmp eq ptr %type, null
  %same_type = icmp eq ptr %type, %actual
  %typed = or i1 %any_type, %same_type
  br i1 %typed, label %match, label %no
match:
  %word = load i64, ptr %input[Input.word]
  %matcher = load ptr, ptr %input[Input.match]
  %matched = call i64 %matcher(ptr %input, ptr %object, ptr %words[%word], ptr %record)
  %answer = icmp ne i64 %matched, 0
  ret i1 %answer
no:
  ret i1 false
}

define internal i1 @match_child(ptr %input, i64 %number, ptr %object, ptr %words, ptr %record) {
  %children = load ptr, ptr %input[Input.children]
  %child = getelementptr [$Input x i8], ptr %children, i64 %number
  %answer = call i1 @match_item(ptr %child, ptr %object, ptr %words, ptr %record)
  ret i1 %answer
}

; The number of the first child that matches, or -1.
define internal i64 @first_match(ptr %input, ptr %object, ptr %words, ptr %record) {
start:
  %count = load i64, ptr %input[Input.count]
  br label %next
next:
  %i = phi i64 [0, %start], [%following, %try]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %try, label %none
try:
  %following = add i64 %i, 1
  %matched = call i1 @match_child(ptr %input, i64 %i, ptr %object, ptr %words, ptr %record)
  br i1 %matched, label %found, label %next
found:
  ret i64 %i
none:
  ret i64 -1
}

; `position` is the word of the tag.
define i64 @match_choice(ptr %input, ptr %object, ptr %words, ptr %record) {
start:
  %tag = call i64 @first_match(ptr %input, ptr %object, ptr %words, ptr %record)
  %found = icmp sge i64 %tag, 0
  br i1 %found, label %yes, label %no
yes:
  %position = load i64, ptr %input[Input.position]
  store i64 %tag, ptr %words[%position]
  ret i64 1
no:
  ret i64 0
}

define i64 @match_record(ptr %input, ptr %tuple, ptr %words, ptr %record) {
start:
  %count = load i64, ptr %input[Input.count]
  %length = load i64, ptr %tuple[Tuple.length]
  %same = icmp eq i64 %length, %count
  br i1 %same, label %next, label %no
next:
  %i = phi i64 [0, %start], [%following, %each]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %each, label %yes
each:
  %following = add i64 %i, 1
  %place = getelementptr ptr, ptr %tuple[Tuple.items], i64 %i
  %item = load ptr, ptr %place
  %matched = call i1 @match_child(ptr %input, i64 %i, ptr %item, ptr %words, ptr %record)
  br i1 %matched, label %next, label %no
yes:
  ret i64 1
no:
  ret i64 0
}

; The children are the layouts that will do, and `size` is the words of the array form.
define i64 @match_packed(ptr %input, ptr %array, ptr %own, ptr %record) {
start:
  %call = load ptr, ptr %record[Found.call]
  %size = load i64, ptr %input[Input.size]
  %words = alloca i64, i64 %size
  %layout = call i64 @first_match(ptr %input, ptr %array, ptr %words, ptr %record)
  %found = icmp sge i64 %layout, 0
  br i1 %found, label %make, label %no
make:
  %object = call ptr @new_object(ptr %call, i64 1, i64 %size, i64 0)
  %no_memory = icmp eq ptr %object, null
  br i1 %no_memory, label %no, label %fill
fill:
  %last = sub i64 %size, 1
  store i64 1, ptr %words[%last]
  %bytes = shl i64 %size, 3
  call ptr @memcpy(ptr %object[HeapObject.data], ptr %words, i64 %bytes)
  call void @pair_with(ptr %object, ptr %array)
  store ptr %object, ptr %own
  ret i64 1
no:
  ret i64 0
}

define internal void @pair_with(ptr %object, ptr %twin) {
  call void @Py_IncRef(ptr %twin)
  %owner = getelementptr i8, ptr %twin, i64 1
  store ptr %owner, ptr %object[HeapObject.owner]
  ret void
}

; File a value under a Python object's address, unless one is there. It gives the one that is, or -1 on failure.
define internal i64 @note_seen(ptr %call, ptr %object, i64 %value) {
start:
  call void @open_heap(ptr %call)
  %old = load ptr, ptr %call[Call.seen]
  %first = icmp eq ptr %old, null
  br i1 %first, label %make, label %file
make:
  %new = call ptr @PyDict_New()
  store ptr %new, ptr %call[Call.seen]
  br label %file
file:
  %seen = phi ptr [%old, %start], [%new, %make]
  %address = ptrtoint ptr %object to i64
  %key = call ptr @PyLong_FromLongLong(i64 %address)
  %number = call ptr @PyLong_FromLongLong(i64 %value)
  %error = call ptr @PyErr_Occurred()
  %failed = icmp ne ptr %error, null
  br i1 %failed, label %done, label %set
set:
  %filed = call ptr @PyDict_SetDefault(ptr %seen, ptr %key, ptr %number)
  %not_filed = icmp eq ptr %filed, null
  br i1 %not_filed, label %done, label %read
read:
  %known = call i64 @PyLong_AsLongLong(ptr %filed)
  br label %done
done:
  %answer = phi i64 [-1, %file], [-1, %set], [%known, %read]
  call void @Py_DecRef(ptr %key)
  call void @Py_DecRef(ptr %number)
  ret i64 %answer
}

; `read` fills a new container of `count` words from the object. With `distinct`, only its parent may lead to an
; object that has one reference, so that need not be remembered. `expected` is the form to write it back by, if any.
define i64 @match_container(ptr %input, ptr %object, ptr %own, ptr %record) {
start:
  %call = load ptr, ptr %record[Found.call]
  call void @open_heap(ptr %call)
  %size = load i64, ptr %input[Input.count]
  %container = call ptr @new_object(ptr %call, i64 1, i64 %size, i64 $LENGTH)
  %no_memory = icmp eq ptr %container, null
  br i1 %no_memory, label %no, label %made
made:
  %wide_family = load i64, ptr %input[Input.family]
  %family = trunc i64 %wide_family to i16
  %distinct = load i64, ptr %input[Input.distinct]
  %references = load i64, ptr %object[Object.references]
  %alone = icmp eq i64 %references, %distinct
  br i1 %alone, label %read, label %remember
remember:
  %address = ptrtoint ptr %container to i64
  %known = call i64 @note_seen(ptr %call, ptr %object, i64 %address)
  %first = icmp eq i64 %known, %address
  br i1 %first, label %read, label %again
again:
  %on_heap = icmp sgt i64 %known, 0
  br i1 %on_heap, label %compare, label %no
compare:
  %earlier = inttoptr i64 %known to ptr
  store ptr %earlier, ptr %own
  %its_family = load i16, ptr %earlier[HeapObject.family]
  %related = icmp eq i16 %its_family, %family
  br i1 %related, label %yes, label %no
read:
  store ptr %container, ptr %own
  store i16 %family, ptr %container[HeapObject.family]
  call void @pair_with(ptr %container, ptr %object)
  %reader = load ptr, ptr %input[Input.read]
  %filled = call i64 %reader(ptr %input, ptr %object, ptr %container[HeapObject.data], ptr %record)
  %fits = icmp ne i64 %filled, 0
  br i1 %fits, label %copied, label %no
copied:
  %form = load ptr, ptr %input[Input.expected]
  %read_only = icmp eq ptr %form, null
  br i1 %read_only, label %yes, label %list
list:
  %entry = call ptr @new_object(ptr %call, i64 1, i64 3, i64 2)
  %no_entry = icmp eq ptr %entry, null
  br i1 %no_entry, label %no, label %link
link:
  %import = getelementptr i8, ptr %entry[HeapObject.data], i64 0
  %previous = load ptr, ptr %call[Call.imports]
  store ptr %container, ptr %import[Import.container]
  store ptr %previous, ptr %import[Import.earlier]
  store ptr %form, ptr %import[Import.form]
  store ptr %entry, ptr %call[Call.imports]
  br label %yes
yes:
  ret i64 1
no:
  ret i64 0
}

; Give a header room for this many items, and give their words or null. `size` is the stride.
define internal ptr @make_items(ptr %input, ptr %header, i64 %capacity, i64 %length, ptr %record) {
  %call = load ptr, ptr %record[Found.call]
  %stride = load i64, ptr %input[Input.size]
  %pointers = load i64, ptr %input[Input.pointers]
  %items = call ptr @new_object(ptr %call, i64 %capacity, i64 %stride, i64 %pointers)
  store ptr %items, ptr %header[$ITEMS]
  store i64 %capacity, ptr %header[$CAPACITY]
  store i64 %length, ptr %header[$LENGTH]
  %no_memory = icmp eq ptr %items, null
  %words = select i1 %no_memory, ptr null, ptr %items[HeapObject.data]
  ret ptr %words
}

define i64 @read_list(ptr %input, ptr %sequence, ptr %header, ptr %record) {
start:
  %length = load i64, ptr %sequence[List.length]
  %stride = load i64, ptr %input[Input.size]
  %child = load ptr, ptr %input[Input.children]
  %type = load ptr, ptr %input[Input.type]
  %is_list = icmp eq ptr %type, @list
  br i1 %is_list, label %list, label %make
list:
  %outside = load ptr, ptr %sequence[List.items]
  br label %make
make:
  %indirect = phi ptr [%outside, %list], [null, %start]
  %objects = select i1 %is_list, ptr %indirect, ptr %sequence[Tuple.items]
  %first = call ptr @make_items(ptr %input, ptr %header, i64 %length, i64 %length, ptr %record)
  %no_memory = icmp eq ptr %first, null
  br i1 %no_memory, label %no, label %numbers
numbers:
  %copied = call i64 @read_numbers(ptr %child, ptr %objects, i64 %length, ptr %first)
  %rest = getelementptr i64, ptr %first, i64 %copied
  br label %next
next:
  %i = phi i64 [%copied, %numbers], [%following, %each]
  %words = phi ptr [%rest, %numbers], [%next_words, %each]
  %more = icmp slt i64 %i, %length
  br i1 %more, label %each, label %yes
each:
  %following = add i64 %i, 1
  %next_words = getelementptr i64, ptr %words, i64 %stride
  %item = load ptr, ptr %objects[%i]
  %matched = call i1 @match_item(ptr %child, ptr %item, ptr %words, ptr %record)
  br i1 %matched, label %next, label %no
yes:
  ret i64 1
no:
  ret i64 0
}

; The quick way for items that are all one type of real number, a word each. It gives how many it has copied.
define internal i64 @read_numbers(ptr %input, ptr %objects, i64 %length, ptr %words) {
start:
  %overflow = alloca i32
  %type = load ptr, ptr %input[Input.type]
  %matcher = load ptr, ptr %input[Input.match]
  %is_real = icmp eq ptr %matcher, @match_real
  %is_int = icmp eq ptr %matcher, @match_int
  %is_number = or i1 %is_real, %is_int
  br i1 %is_number, label %next, label %none
next:
  %i = phi i64 [0, %start], [%following, %real], [%following, %int]
  %more = icmp slt i64 %i, %length
  br i1 %more, label %look, label %done
look:
  %following = add i64 %i, 1
  %object = load ptr, ptr %objects[%i]
  %actual = load ptr, ptr %object[Object.type]
  %same_type = icmp eq ptr %actual, %type
  br i1 %same_type, label %choose, label %done
choose:
  br i1 %is_real, label %real, label %int
real:
  %bits = load i64, ptr %object[Object.content]
  store i64 %bits, ptr %words[%i]
  br label %next
int:
  %number = call i64 @PyLong_AsLongLongAndOverflow(ptr %object, ptr %overflow)
  store i64 %number, ptr %words[%i]
  %sign = load i32, ptr %overflow
  %fits = icmp eq i32 %sign, 0
  br i1 %fits, label %next, label %done
done:
  ret i64 %i
none:
  ret i64 0
}

define i64 @read_dict(ptr %input, ptr %dict, ptr %header, ptr %record) {
start:
  %cursor = alloca [3 x i64]
  store i64 0, ptr %cursor
  %length = call i64 @PyDict_Size(ptr %dict)
  %stride = load i64, ptr %input[Input.size]
  %pointers = load i64, ptr %input[Input.pointers]
  store i64 %length, ptr %header[$FILL]
  %first = call ptr @make_items(ptr %input, ptr %header, i64 %length, i64 %length, ptr %record)
  %no_memory = icmp eq ptr %first, null
  br i1 %no_memory, label %no, label %next
next:
  %words = phi ptr [%first, %start], [%next_words, %value]
  %found = call i32 @PyDict_Next(ptr %dict, ptr %cursor[0], ptr %cursor[1], ptr %cursor[2])
  %more = icmp ne i32 %found, 0
  br i1 %more, label %key, label %yes
key:
  %key_object = load ptr, ptr %cursor[1]
  %key_matches = call i1 @match_child(ptr %input, i64 0, ptr %key_object, ptr %words, ptr %record)
  br i1 %key_matches, label %value, label %no
value:
  %hash = call i64 @PyObject_Hash(ptr %key_object)
  %mark = xor i64 %hash, -1
  store i64 %mark, ptr %words[%pointers]
  %next_words = getelementptr i64, ptr %words, i64 %stride
  %value_object = load ptr, ptr %cursor[2]
  %value_matches = call i1 @match_child(ptr %input, i64 1, ptr %value_object, ptr %words, ptr %record)
  br i1 %value_matches, label %next, label %no
yes:
  ret i64 1
no:
  ret i64 0
}

; Slot for slot, so that the order stays.
define i64 @read_set(ptr %input, ptr %set, ptr %header, ptr %record) {
start:
  %mask = load i64, ptr %set[Set.mask]
  %used = load i64, ptr %set[Set.used]
  %fill = load i64, ptr %set[Set.fill]
  %finger = load i64, ptr %set[Set.finger]
  %table = load ptr, ptr %set[Set.table]
  %stride = load i64, ptr %input[Input.size]
  %pointers = load i64, ptr %input[Input.pointers]
  %capacity = add i64 %mask, 1
  store i64 %fill, ptr %header[$FILL]
  store i64 %finger, ptr %header[$EXTRA]
  %first = call ptr @make_items(ptr %input, ptr %header, i64 %capacity, i64 %used, ptr %record)
  %no_memory = icmp eq ptr %first, null
  br i1 %no_memory, label %no, label %next
next:
  %i = phi i64 [0, %start], [%following, %look], [%following, %taken], [%following, %present]
  %more = icmp slt i64 %i, %capacity
  br i1 %more, label %look, label %yes
look:
  %following = add i64 %i, 1
  %slot = getelementptr [$SetSlot x i8], ptr %table, i64 %i
  %key = load ptr, ptr %slot[SetSlot.key]
  %empty = icmp eq ptr %key, null
  br i1 %empty, label %next, label %taken
taken:
  %word = mul i64 %i, %stride
  %words = getelementptr i64, ptr %first, i64 %word
  %marks = getelementptr i64, ptr %words, i64 %pointers
  %hash = load i64, ptr %slot[SetSlot.hash]
  %deleted = icmp eq i64 %hash, -1
  %state = select i1 %deleted, i64 $DELETED, i64 $PRESENT
  store i64 %hash, ptr %marks[0]
  store i64 %state, ptr %marks[1]
  br i1 %deleted, label %next, label %present
present:
  %matched = call i1 @match_child(ptr %input, i64 0, ptr %key, ptr %words, ptr %record)
  br i1 %matched, label %next, label %no
yes:
  ret i64 1
no:
  ret i64 0
}

; `key` is the tuple of the fields' names.
define i64 @read_fields(ptr %input, ptr %object, ptr %header, ptr %record) {
start:
  %names = load ptr, ptr %input[Input.key]
  %count = load i64, ptr %names[Tuple.length]
  %words = call ptr @make_items(ptr %input, ptr %header, i64 1, i64 1, ptr %record)
  %no_memory = icmp eq ptr %words, null
  br i1 %no_memory, label %no, label %next
next:
  %i = phi i64 [0, %start], [%following, %match]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %get, label %yes
get:
  %following = add i64 %i, 1
  %place = getelementptr ptr, ptr %names[Tuple.items], i64 %i
  %name = load ptr, ptr %place
  %field = call ptr @PyObject_GetAttr(ptr %object, ptr %name)
  %missing = icmp eq ptr %field, null
  br i1 %missing, label %no, label %match
match:
  %matched = call i1 @match_child(ptr %input, i64 %i, ptr %field, ptr %words, ptr %record)
  call void @Py_DecRef(ptr %field)
  br i1 %matched, label %next, label %no
yes:
  ret i64 1
no:
  ret i64 0
}

; Tracked containers, of `count` items. With `flags`, there are containers on the heap that this must not be one of.

define internal i64 @is_only_tracked(ptr %input, ptr %object, ptr %record) {
start:
  %flags = load i64, ptr %input[Input.flags]
  %alone = icmp eq i64 %flags, 0
  br i1 %alone, label %yes, label %remember
remember:
  %call = load ptr, ptr %record[Found.call]
  %known = call i64 @note_seen(ptr %call, ptr %object, i64 0)
  %tracked = icmp eq i64 %known, 0
  %answer = zext i1 %tracked to i64
  ret i64 %answer
yes:
  ret i64 1
}

define i64 @match_list(ptr %input, ptr %list, ptr %words, ptr %record) {
  %count = load i64, ptr %input[Input.count]
  %length = load i64, ptr %list[List.length]
  %same = icmp eq i64 %length, %count
  %tracked = call i64 @is_only_tracked(ptr %input, ptr %list, ptr %record)
  %answer = select i1 %same, i64 %tracked, i64 0
  ret i64 %answer
}

; `expected` is the tuple of the keys.
define i64 @match_dict(ptr %input, ptr %dict, ptr %words, ptr %record) {
start:
  %cursor = alloca [2 x i64]
  store i64 0, ptr %cursor
  %keys = load ptr, ptr %input[Input.expected]
  %count = load i64, ptr %keys[Tuple.length]
  %length = call i64 @PyDict_Size(ptr %dict)
  %same_length = icmp eq i64 %length, %count
  br i1 %same_length, label %next, label %no
next:
  %i = phi i64 [0, %start], [%following, %compare]
  %found = call i32 @PyDict_Next(ptr %dict, ptr %cursor[0], ptr %cursor[1], ptr null)
  %more = icmp ne i32 %found, 0
  br i1 %more, label %each, label %all
each:
  %following = add i64 %i, 1
  %place = getelementptr ptr, ptr %keys[Tuple.items], i64 %i
  %wanted = load ptr, ptr %place
  %key = load ptr, ptr %cursor[1]
  %wanted_type = load ptr, ptr %wanted[Object.type]
  %type = load ptr, ptr %key[Object.type]
  %same_type = icmp eq ptr %type, %wanted_type
  br i1 %same_type, label %compare, label %no
compare:
  %outcome = call i32 @PyObject_RichCompareBool(ptr %key, ptr %wanted, i32 $EQUAL)
  %equal = icmp eq i32 %outcome, 1
  br i1 %equal, label %next, label %no
all:
  %answer = call i64 @is_only_tracked(ptr %input, ptr %dict, ptr %record)
  ret i64 %answer
no:
  ret i64 0
}
