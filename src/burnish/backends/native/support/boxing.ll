; Making Python objects from words. Each function gives a new reference, or null with an exception set.

define ptr @box(ptr %form, ptr %words, ptr %found) {
  %boxer = load ptr, ptr %form[Form.box]
  %word = load i64, ptr %form[Form.word]
  %object = call ptr %boxer(ptr %form, ptr %words[%word], ptr %words, ptr %found)
  ret ptr %object
}

define ptr @box_object(ptr %form, ptr %own, ptr %words, ptr %found) {
  %object = load ptr, ptr %form[Form.object]
  %new = call ptr @Py_NewRef(ptr %object)
  ret ptr %new
}

define ptr @box_address(ptr %form, ptr %own, ptr %words, ptr %found) {
  %object = load ptr, ptr %own
  %new = call ptr @Py_NewRef(ptr %object)
  ret ptr %new
}

; `count` is the number of the input.
define ptr @box_input(ptr %form, ptr %own, ptr %words, ptr %found) {
  %number = load i64, ptr %form[Form.count]
  %record = getelementptr [$Found x i8], ptr %found, i64 %number
  %object = load ptr, ptr %record[Found.object]
  %new = call ptr @Py_NewRef(ptr %object)
  ret ptr %new
}

define ptr @box_copy_of_input(ptr %form, ptr %own, ptr %words, ptr %found) {
  %array = call ptr @box_input(ptr %form, ptr %own, ptr %words, ptr %found)
  %copy = call ptr @replace_by_copy(ptr %array)
  ret ptr %copy
}

define internal ptr @replace_by_copy(ptr %array) {
  %copy = call ptr @PyArray_NewCopy(ptr %array, i32 $KEEP_ORDER)
  call void @Py_DecRef(ptr %array)
  ret ptr %copy
}

define ptr @box_bool(ptr %form, ptr %own, ptr %words, ptr %found) {
  %byte = load i8, ptr %own
  %truth = zext i8 %byte to i64
  %object = call ptr @PyBool_FromLong(i64 %truth)
  ret ptr %object
}

define ptr @box_int(ptr %form, ptr %own, ptr %words, ptr %found) {
  %number = load i64, ptr %own
  %object = call ptr @PyLong_FromLongLong(i64 %number)
  ret ptr %object
}

define ptr @box_float(ptr %form, ptr %own, ptr %words, ptr %found) {
  %number = load double, ptr %own
  %object = call ptr @PyFloat_FromDouble(double %number)
  ret ptr %object
}

define ptr @box_complex(ptr %form, ptr %own, ptr %words, ptr %found) {
  %real = load double, ptr %own[0]
  %imaginary = load double, ptr %own[1]
  %object = call ptr @PyComplex_FromDoubles(double %real, double %imaginary)
  ret ptr %object
}

; An integer or a real float is a word after the object's head.
define ptr @box_numpy(ptr %form, ptr %own, ptr %words, ptr %found) {
start:
  %dtype = load ptr, ptr %form[Form.object]
  %kind = load i8, ptr %dtype[DType.kind]
  %is_word = icmp ugt i8 %kind, $COMPLEX_KIND
  br i1 %is_word, label %make, label %ask
make:
  %type = load ptr, ptr %dtype[DType.scalar_type]
  %scalar = call ptr @_PyObject_New(ptr %type)
  %no_memory = icmp eq ptr %scalar, null
  br i1 %no_memory, label %ask, label %fill
fill:
  %bits = load i64, ptr %own
  store i64 %bits, ptr %scalar[Object.content]
  ret ptr %scalar
ask:
  %object = call ptr @PyArray_Scalar(ptr %own, ptr %dtype, ptr null)
  ret ptr %object
}

; The one scalar whose parts are narrower than a word, and so must first be put side by side.
define ptr @box_complex64(ptr %form, ptr %own, ptr %words, ptr %found) {
  %imaginary = load i32, ptr %own[1]
  %second_half = getelementptr i32, ptr %own, i64 1
  store i32 %imaginary, ptr %second_half
  %object = call ptr @box_numpy(ptr %form, ptr %own, ptr %words, ptr %found)
  ret ptr %object
}

define ptr @box_choice(ptr %form, ptr %own, ptr %words, ptr %found) {
  %choice = load i64, ptr %own
  %children = load ptr, ptr %form[Form.children]
  %child = load ptr, ptr %children[%choice]
  %object = call ptr @box(ptr %child, ptr %words, ptr %found)
  ret ptr %object
}

; A tuple of the children, or what `object` returns for that tuple.
define ptr @box_tuple(ptr %form, ptr %own, ptr %words, ptr %found) {
start:
  %count = load i64, ptr %form[Form.count]
  %children = load ptr, ptr %form[Form.children]
  %tuple = call ptr @PyTuple_New(i64 %count)
  %no_memory = icmp eq ptr %tuple, null
  br i1 %no_memory, label %failed, label %next
next:
  %i = phi i64 [0, %start], [%following, %fill]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %fill, label %full
fill:
  %following = add i64 %i, 1
  %child = load ptr, ptr %children[%i]
  %item = call ptr @box(ptr %child, ptr %words, ptr %found)
  %place = getelementptr ptr, ptr %tuple[Tuple.items], i64 %i
  store ptr %item, ptr %place
  %no_item = icmp eq ptr %item, null
  br i1 %no_item, label %failed, label %next
full:
  %converter = load ptr, ptr %form[Form.object]
  %plain = icmp eq ptr %converter, null
  br i1 %plain, label %done, label %convert
convert:
  %converted = call ptr @PyObject_CallOneArg(ptr %converter, ptr %tuple)
  call void @Py_DecRef(ptr %tuple)
  ret ptr %converted
done:
  ret ptr %tuple
failed:
  call void @Py_DecRef(ptr %tuple)
  ret ptr null
}

; The words of an array are its data, its owner, its extents, its strides and whether it is whole.
define internal ptr @whole_flag(ptr %form, ptr %own) {
  %rank = load i64, ptr %form[Form.count]
  %flag = getelementptr [2 x i64], ptr %own[2], i64 %rank
  ret ptr %flag
}

; Afterwards the words describe the new object as a whole, so that boxing them again gives the same one.
define ptr @box_array(ptr %form, ptr %own, ptr %words, ptr %found) {
  %flag = call ptr @whole_flag(ptr %form, ptr %own)
  %byte = load i8, ptr %flag
  %whole = zext i8 %byte to i64
  %array = call ptr @make_array(ptr %form, ptr %own, i64 %whole)
  %owner = getelementptr i8, ptr %array, i64 1
  store ptr %owner, ptr %own[1]
  store i8 1, ptr %flag
  ret ptr %array
}

; None stands in for a view.
define ptr @box_array_if_whole(ptr %form, ptr %own, ptr %words, ptr %found) {
start:
  %flag = call ptr @whole_flag(ptr %form, ptr %own)
  %byte = load i8, ptr %flag
  %whole = icmp ne i8 %byte, 0
  br i1 %whole, label %box, label %skip
box:
  %array = call ptr @box_array(ptr %form, ptr %own, ptr %words, ptr %found)
  ret ptr %array
skip:
  %none = call ptr @Py_NewRef(ptr @none)
  ret ptr %none
}

define internal ptr @make_array(ptr %form, ptr %own, i64 %whole_word) {
start:
  %whole = icmp ne i64 %whole_word, 0
  %owner = load ptr, ptr %own[1]
  %address = ptrtoint ptr %owner to i64
  %untagged = getelementptr i8, ptr %owner, i64 -1
  %is_object = trunc i64 %address to i1
  br i1 %is_object, label %known, label %internal
internal:
  %unowned = icmp eq ptr %owner, null
  br i1 %unowned, label %build, label %block
block:
  %boxed = load ptr, ptr %owner[Block.array]
  %unboxed = icmp eq ptr %boxed, null
  br i1 %unboxed, label %build, label %known
known:
  %existing = phi ptr [%untagged, %start], [%boxed, %block]
  br i1 %whole, label %same, label %build
same:
  %again = call ptr @Py_NewRef(ptr %existing)
  ret ptr %again
build:
  %base = phi ptr [null, %internal], [null, %block], [%existing, %known]
  %rank = load i64, ptr %form[Form.count]
  %flags = load i64, ptr %form[Form.flags]
  %data = load ptr, ptr %own[0]
  %strides = getelementptr i64, ptr %own[2], i64 %rank
  %array = call ptr @wrap(ptr %form, i64 %rank, ptr %own[2], ptr %strides, ptr %data, i64 %flags)
  %no_array = icmp eq ptr %array, null
  br i1 %no_array, label %failed, label %built
built:
  %has_base = icmp ne ptr %base, null
  br i1 %has_base, label %borrow, label %baseless
borrow:
  call void @Py_IncRef(ptr %base)
  br label %view
baseless:
  %has_block = icmp ne ptr %owner, null
  br i1 %has_block, label %owned, label %copy
copy:
  %copied = call ptr @replace_by_copy(ptr %array)
  ret ptr %copied
owned:
  br i1 %whole, label %adopt, label %flatten
adopt:
  call void @hold_block(ptr %array, ptr %owner)
  store ptr %array, ptr %owner[Block.array]
  ret ptr %array
flatten:
  %size = load i64, ptr %owner[Block.size]
  %item_size = load i64, ptr %form[Form.size]
  %items = udiv i64 %size, %item_size
  store i64 %items, ptr %own[0]
  %flat = call ptr @wrap(ptr %form, i64 1, ptr %own[0], ptr null, ptr %owner[Block.data], i64 $WRITEABLE)
  %no_flat = icmp eq ptr %flat, null
  br i1 %no_flat, label %failed, label %flattened
flattened:
  call void @hold_block(ptr %flat, ptr %owner)
  br label %view
view:
  %keeper = phi ptr [%base, %borrow], [%flat, %flattened]
  call i32 @PyArray_SetBaseObject(ptr %array, ptr %keeper)
  ret ptr %array
failed:
  call void @Py_DecRef(ptr %array)
  ret ptr null
}

define internal ptr @wrap(ptr %form, i64 %rank, ptr %extents, ptr %strides, ptr %data, i64 %flags) {
  %dtype = load ptr, ptr %form[Form.object]
  call void @Py_IncRef(ptr %dtype)
  %axes = trunc i64 %rank to i32
  %bits = trunc i64 %flags to i32
  %array = call ptr @PyArray_NewFromDescr(
      ptr @ndarray, ptr %dtype, i32 %axes, ptr %extents, ptr %strides, ptr %data, i32 %bits, ptr null)
  ret ptr %array
}

; Make the array own its data, and free it through our handler. Any other array that holds the block needs the GIL.
define internal void @hold_block(ptr %array, ptr %block) {
  %holders = load i64, ptr %block[Block.holders]
  %more = add i64 %holders, 1
  store i64 %more, ptr %block[Block.holders]
  %flags = load i32, ptr %array[Array.flags]
  %owning = or i32 %flags, $OWNDATA
  store i32 %owning, ptr %array[Array.flags]
  %handler = call ptr @Py_NewRef(ptr @mem_handler)
  store ptr %handler, ptr %array[Array.mem_handler]
  ret void
}
