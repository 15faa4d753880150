; Finding the objects that a signature speaks of, checking them, and unpacking them into words.

; Whether every input matches. It leaves no exception set. One with no finder is an argument, and one with no type has
; to be the very object that is expected.
define internal i1 @match_inputs(ptr %call, ptr %inputs, i64 %count, ptr %arguments, ptr %found, ptr %words) {
start:
  br label %next
next:
  %i = phi i64 [0, %start], [%following, %compare], [%following, %match]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %choose, label %yes
choose:
  %input = getelementptr [$Input x i8], ptr %inputs, i64 %i
  %finder = load ptr, ptr %input[Input.find]
  %is_argument = icmp eq ptr %finder, null
  br i1 %is_argument, label %take, label %find
take:
  %position = load i64, ptr %input[Input.position]
  %argument = load ptr, ptr %arguments[%position]
  br label %note
find:
  %other = call ptr %finder(ptr %input, ptr %found)
  br label %note
note:
  %object = phi ptr [%argument, %take], [%other, %find]
  %following = add i64 %i, 1
  %record = getelementptr [$Found x i8], ptr %found, i64 %i
  store ptr %object, ptr %record[Found.object]
  %type = load ptr, ptr %input[Input.type]
  %by_identity = icmp eq ptr %type, null
  br i1 %by_identity, label %compare, label %present
compare:
  %expected = load ptr, ptr %input[Input.expected]
  %same = icmp eq ptr %object, %expected
  br i1 %same, label %next, label %no
present:
  %missing = icmp eq ptr %object, null
  br i1 %missing, label %no, label %typed
typed:
  %actual = load ptr, ptr %object[Object.type]
  %same_type = icmp eq ptr %actual, %type
  br i1 %same_type, label %match, label %no
match:
  store ptr %call, ptr %record[Found.call]
  %word = load i64, ptr %input[Input.word]
  %matcher = load ptr, ptr %input[Input.match]
  %matched = call i64 %matcher(ptr %input, ptr %object, ptr %words[%word], ptr %record)
  %ok = icmp ne i64 %matched, 0
  br i1 %ok, label %next, label %no
yes:
  ret i1 true
no:
  call void @PyErr_Clear()
  ret i1 false
}

define internal i1 @are_apart(ptr %pairs, i64 %count, ptr %found) {
start:
  br label %next
next:
  %i = phi i64 [0, %start], [%following, %test]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %test, label %yes
test:
  %following = add i64 %i, 1
  %pair = getelementptr [2 x i64], ptr %pairs, i64 %i
  %first = load i64, ptr %pair[0]
  %second = load i64, ptr %pair[1]
  %a = getelementptr [$Found x i8], ptr %found, i64 %first
  %b = getelementptr [$Found x i8], ptr %found, i64 %second
  %a_low = load i64, ptr %a[Found.low]
  %a_high = load i64, ptr %a[Found.high]
  %b_low = load i64, ptr %b[Found.low]
  %b_high = load i64, ptr %b[Found.high]
  %a_starts = icmp ult i64 %a_low, %b_high
  %b_starts = icmp ult i64 %b_low, %a_high
  %meet = and i1 %a_starts, %b_starts
  br i1 %meet, label %no, label %next
yes:
  ret i1 true
no:
  ret i1 false
}

; Finders give a borrowed object, or null if the source has nothing.

define ptr @find_entry(ptr %input, ptr %found) {
  %namespace = load ptr, ptr %input[Input.holder]
  %key = load ptr, ptr %input[Input.key]
  %object = call ptr @PyDict_GetItemWithError(ptr %namespace, ptr %key)
  ret ptr %object
}

; The object at the address `holder`, or `key` if that is null.
define ptr @find_field(ptr %input, ptr %found) {
  %field = load ptr, ptr %input[Input.holder]
  %held = load ptr, ptr %field
  %default = load ptr, ptr %input[Input.key]
  %empty = icmp eq ptr %held, null
  %object = select i1 %empty, ptr %default, ptr %held
  ret ptr %object
}

define ptr @find_attribute(ptr %input, ptr %found) {
  %owner = load ptr, ptr %input[Input.holder]
  %object = call ptr @borrow_attribute(ptr %input, ptr %owner)
  ret ptr %object
}

define ptr @find_own_attribute(ptr %input, ptr %found) {
  %owner = call ptr @parent_of(ptr %input, ptr %found)
  %object = call ptr @borrow_attribute(ptr %input, ptr %owner)
  ret ptr %object
}

define internal ptr @borrow_attribute(ptr %input, ptr %owner) {
start:
  %name = load ptr, ptr %input[Input.key]
  %object = call ptr @PyObject_GetAttr(ptr %owner, ptr %name)
  %missing = icmp eq ptr %object, null
  br i1 %missing, label %nothing, label %borrow
borrow:
  %references = load i64, ptr %object[Object.references]
  call void @Py_DecRef(ptr %object)
  %held_elsewhere = icmp ne i64 %references, 1
  %alive = select i1 %held_elsewhere, ptr %object, ptr null
  ret ptr %alive
nothing:
  call void @PyErr_Clear()
  ret ptr null
}

define internal ptr @parent_of(ptr %input, ptr %found) {
  %parent = load i64, ptr %input[Input.parent]
  %record = getelementptr [$Found x i8], ptr %found, i64 %parent
  %object = load ptr, ptr %record[Found.object]
  ret ptr %object
}

define ptr @find_value(ptr %input, ptr %found) {
  %dict = call ptr @parent_of(ptr %input, ptr %found)
  %key = load ptr, ptr %input[Input.key]
  %object = call ptr @PyDict_GetItemWithError(ptr %dict, ptr %key)
  ret ptr %object
}

define ptr @find_list_item(ptr %input, ptr %found) {
  %list = call ptr @parent_of(ptr %input, ptr %found)
  %position = load i64, ptr %input[Input.position]
  %items = load ptr, ptr %list[List.items]
  %object = load ptr, ptr %items[%position]
  ret ptr %object
}

define ptr @find_item(ptr %input, ptr %found) {
  %tuple = call ptr @parent_of(ptr %input, ptr %found)
  %position = load i64, ptr %input[Input.position]
  %item = getelementptr ptr, ptr %tuple[Tuple.items], i64 %position
  %object = load ptr, ptr %item
  ret ptr %object
}

; Matchers get an object of the right type, and give 1 or 0.

define i64 @match_any(ptr %input, ptr %object, ptr %words, ptr %record) {
  ret i64 1
}

define i64 @match_same(ptr %input, ptr %object, ptr %words, ptr %record) {
  %expected = load ptr, ptr %input[Input.expected]
  %same = icmp eq ptr %object, %expected
  %answer = zext i1 %same to i64
  ret i64 %answer
}

define i64 @match_equal(ptr %input, ptr %object, ptr %words, ptr %record) {
  %expected = load ptr, ptr %input[Input.expected]
  %outcome = call i32 @PyObject_RichCompareBool(ptr %object, ptr %expected, i32 $EQUAL)
  %equal = icmp eq i32 %outcome, 1
  %answer = zext i1 %equal to i64
  ret i64 %answer
}

define i64 @match_tuple(ptr %input, ptr %object, ptr %words, ptr %record) {
  %expected = load i64, ptr %input[Input.count]
  %length = load i64, ptr %object[Tuple.length]
  %same = icmp eq i64 %length, %expected
  %answer = zext i1 %same to i64
  ret i64 %answer
}

; It allows the call `count` reads, and one more for each `size` items.
define i64 @match_borrowed(ptr %input, ptr %object, ptr %words, ptr %record) {
  %call = load ptr, ptr %record[Found.call]
  %length = call i64 @PyObject_Size(ptr %object)
  %items_per_read = load i64, ptr %input[Input.size]
  %free = load i64, ptr %input[Input.count]
  %earned = udiv i64 %length, %items_per_read
  %own = add i64 %free, %earned
  %before = load i64, ptr %call[Call.reads_left]
  %allowed = add i64 %before, %own
  store i64 %allowed, ptr %call[Call.reads_left]
  ret i64 1
}

define i64 @match_address(ptr %input, ptr %object, ptr %words, ptr %record) {
  store ptr %object, ptr %words
  ret i64 1
}

define i64 @match_bool(ptr %input, ptr %object, ptr %words, ptr %record) {
  %truth = icmp eq ptr %object, @true
  %byte = zext i1 %truth to i8
  store i8 %byte, ptr %words
  ret i64 1
}

define i64 @match_int(ptr %input, ptr %object, ptr %words, ptr %record) {
  %flag = alloca i32
  %number = call i64 @PyLong_AsLongLongAndOverflow(ptr %object, ptr %flag)
  store i64 %number, ptr %words
  %overflow = load i32, ptr %flag
  %fits = icmp eq i32 %overflow, 0
  %answer = zext i1 %fits to i64
  ret i64 %answer
}

; A float or a real NumPy scalar. Padding makes even the narrowest a word long.
define i64 @match_real(ptr %input, ptr %object, ptr %words, ptr %record) {
  %bits = load i64, ptr %object[Object.content]
  store i64 %bits, ptr %words
  ret i64 1
}

define i64 @match_complex(ptr %input, ptr %object, ptr %words, ptr %record) {
  %size = load i64, ptr %input[Input.size]
  %half = lshr i64 %size, 1
  %imaginary = getelementptr i8, ptr %object[Object.content], i64 %half
  call ptr @memcpy(ptr %words[0], ptr %object[Object.content], i64 %half)
  call ptr @memcpy(ptr %words[1], ptr %imaginary, i64 %half)
  ret i64 1
}

; `match_array` for a vector that is not broadcast, which needs no loop.
define i64 @match_vector(ptr %input, ptr %array, ptr %words, ptr %record) {
start:
  %rank = load i32, ptr %array[Array.rank]
  %narrow_flags = load i32, ptr %array[Array.flags]
  %all_flags = zext i32 %narrow_flags to i64
  %mask = load i64, ptr %input[Input.flags_mask]
  %flags = load i64, ptr %input[Input.flags]
  %dtype = load ptr, ptr %array[Array.dtype]
  %expected = load ptr, ptr %input[Input.expected]
  %actual_flags = and i64 %all_flags, %mask
  %same_flags = icmp eq i64 %actual_flags, %flags
  %same_rank = icmp eq i32 %rank, 1
  %same_dtype = icmp eq ptr %dtype, %expected
  %alike = and i1 %same_flags, %same_rank
  %usual = and i1 %alike, %same_dtype
  br i1 %usual, label %unpack, label %in_full
unpack:
  %data = load i64, ptr %array[Array.data]
  %owner = getelementptr i8, ptr %array, i64 1
  %extents = load ptr, ptr %array[Array.extents]
  %strides = load ptr, ptr %array[Array.strides]
  %extent = load i64, ptr %extents
  %stride = load i64, ptr %strides
  store i64 %data, ptr %words[0]
  store ptr %owner, ptr %words[1]
  store i64 %extent, ptr %words[2]
  store i64 %stride, ptr %words[3]
  %item_size = load i64, ptr %input[Input.size]
  %last = sub i64 %extent, 1
  %reach = mul i64 %last, %stride
  %sign = ashr i64 %stride, 63
  %down = and i64 %reach, %sign
  %up = sub i64 %reach, %down
  %low = add i64 %data, %down
  %highest = add i64 %data, %up
  %high = add i64 %highest, %item_size
  %empty = icmp eq i64 %extent, 0
  %end = select i1 %empty, i64 0, i64 %high
  store i64 %low, ptr %record[Found.low]
  store i64 %end, ptr %record[Found.high]
  %flipped = xor i64 %stride, %sign
  %magnitude = sub i64 %flipped, %sign
  %apart = icmp sge i64 %magnitude, %item_size
  br i1 %apart, label %yes, label %in_full
yes:
  ret i64 1
in_full:
  %answer = call i64 @match_array(ptr %input, ptr %array, ptr %words, ptr %record)
  ret i64 %answer
}

define i64 @match_array(ptr %input, ptr %array, ptr %words, ptr %record) {
start:
  %rank = load i64, ptr %input[Input.count]
  %narrow_rank = load i32, ptr %array[Array.rank]
  %actual_rank = zext i32 %narrow_rank to i64
  %narrow_flags = load i32, ptr %array[Array.flags]
  %all_flags = zext i32 %narrow_flags to i64
  %mask = load i64, ptr %input[Input.flags_mask]
  %flags = load i64, ptr %input[Input.flags]
  %actual_flags = and i64 %all_flags, %mask
  %wrong_flags = xor i64 %actual_flags, %flags
  %wrong_rank = xor i64 %actual_rank, %rank
  %wrong = or i64 %wrong_flags, %wrong_rank
  %alike = icmp eq i64 %wrong, 0
  br i1 %alike, label %typed, label %no
typed:
  %dtype = load ptr, ptr %array[Array.dtype]
  %expected = load ptr, ptr %input[Input.expected]
  %same = icmp eq ptr %dtype, %expected
  br i1 %same, label %unpack, label %compare
compare:
  %outcome = call i8 @PyArray_EquivTypes(ptr %dtype, ptr %expected)
  %equivalent = icmp ne i8 %outcome, 0
  br i1 %equivalent, label %unpack, label %no
unpack:
  %data = load i64, ptr %array[Array.data]
  %owner = getelementptr i8, ptr %array, i64 1
  store i64 %data, ptr %words[0]
  store ptr %owner, ptr %words[1]
  %item_size = load i64, ptr %input[Input.size]
  %first_end = add i64 %data, %item_size
  br label %next
next:
  %axis = phi i64 [0, %unpack], [%following, %copy]
  %low = phi i64 [%data, %unpack], [%lower, %copy]
  %high = phi i64 [%first_end, %unpack], [%higher, %copy]
  %items = phi i64 [1, %unpack], [%more_items, %copy]
  %more = icmp slt i64 %axis, %rank
  br i1 %more, label %copy, label %spanned
copy:
  %following = add i64 %axis, 1
  %extents = load ptr, ptr %array[Array.extents]
  %strides = load ptr, ptr %array[Array.strides]
  %extent = load i64, ptr %extents[%axis]
  %stride = load i64, ptr %strides[%axis]
  %extent_word = getelementptr i64, ptr %words[2], i64 %axis
  store i64 %extent, ptr %extent_word
  store i64 %stride, ptr %extent_word[%rank]
  %last = sub i64 %extent, 1
  %reach = mul i64 %last, %stride
  %sign = ashr i64 %reach, 63
  %down = and i64 %reach, %sign
  %up = sub i64 %reach, %down
  %lower = add i64 %low, %down
  %higher = add i64 %high, %up
  %more_items = mul i64 %items, %extent
  br label %next
spanned:
  %empty = icmp eq i64 %items, 0
  %end = select i1 %empty, i64 0, i64 %high
  store i64 %low, ptr %record[Found.low]
  store i64 %end, ptr %record[Found.high]
  %order = load ptr, ptr %input[Input.order]
  %dense = icmp eq ptr %order, null
  br i1 %dense, label %yes, label %gaps
gaps:
  %answer = call i64 @match_strides(ptr %input, ptr %array, ptr %order)
  ret i64 %answer
yes:
  ret i64 1
no:
  ret i64 0
}

; `ArrayOf.describe` and `may_meet_itself`, for an array that is not contiguous. `order` has the narrowest axis first.
define internal i64 @match_strides(ptr %input, ptr %array, ptr %order) {
start:
  %rank = load i64, ptr %input[Input.count]
  %item_size = load i64, ptr %input[Input.size]
  %extents = load ptr, ptr %array[Array.extents]
  %strides = load ptr, ptr %array[Array.strides]
  br label %next
next:
  %i = phi i64 [0, %start], [%following, %next]
  %narrower = phi i64 [0, %start], [%width, %next]
  %span = phi i64 [%item_size, %start], [%wider_span, %next]
  %was_unsorted = phi i1 [false, %start], [%unsorted, %next]
  %was_broadcast = phi i1 [false, %start], [%broadcast, %next]
  %was_meeting = phi i1 [false, %start], [%meeting, %next]
  %axis = load i64, ptr %order[%i]
  %extent = load i64, ptr %extents[%axis]
  %stride = load i64, ptr %strides[%axis]
  %width = call i64 @llvm.abs.i64(i64 %stride, i1 false)
  %descends = icmp slt i64 %width, %narrower
  %unsorted = or i1 %was_unsorted, %descends
  %several = icmp sgt i64 %extent, 1
  %still = icmp eq i64 %width, 0
  %repeats = and i1 %several, %still
  %broadcast = or i1 %was_broadcast, %repeats
  %inside = icmp slt i64 %width, %span
  %meets = and i1 %several, %inside
  %meeting = or i1 %was_meeting, %meets
  %last = sub i64 %extent, 1
  %reach = mul i64 %width, %last
  %wider_span = add i64 %span, %reach
  %following = add i64 %i, 1
  %more = icmp slt i64 %following, %rank
  br i1 %more, label %next, label %judge
judge:
  %inner_axis = load i64, ptr %order
  %inner_stride = load i64, ptr %strides[%inner_axis]
  %rows = icmp eq i64 %inner_stride, %item_size
  %rows_word = load i64, ptr %input[Input.rows]
  %broadcast_word = load i64, ptr %input[Input.broadcast]
  %distinct_word = load i64, ptr %input[Input.distinct]
  %wants_rows = trunc i64 %rows_word to i1
  %wants_broadcast = trunc i64 %broadcast_word to i1
  %wants_distinct = trunc i64 %distinct_word to i1
  %wants_sorted = xor i1 %wants_broadcast, true
  %wrong_packing = xor i1 %rows, %wants_rows
  %wrong_broadcast = xor i1 %broadcast, %wants_broadcast
  %wrong_order = and i1 %unsorted, %wants_sorted
  %wrong_overlap = and i1 %meeting, %wants_distinct
  %wrong_kind = or i1 %wrong_packing, %wrong_broadcast
  %wrong_strides = or i1 %wrong_order, %wrong_overlap
  %wrong = or i1 %wrong_kind, %wrong_strides
  %answer = select i1 %wrong, i64 0, i64 1
  ret i64 %answer
}
