; Calls from compiled code to Python.

; `host.call`. The results replace the arguments in `words`. It gives 1, or else 0 with either an exception set
; or the call given up.
define i64 @host_call(ptr %call, i64 %number, ptr %words, ptr %cells, i64 %cell_count, ptr %keep, i64 %keep_count) {
start:
  %returned = alloca ptr
  %fuel = load i64, ptr %call[Call.fuel]
  %less_fuel = sub i64 %fuel, $HOST_CALL_OPS
  store i64 %less_fuel, ptr %call[Call.fuel]
  call void @need_gil(ptr %call)
  call void @pin_inputs(ptr %call)
  %variant = load ptr, ptr %call[Call.variant]
  %inputs = load ptr, ptr %call[Call.found]
  %table = load ptr, ptr %variant[Variant.host_calls]
  %site = getelementptr [$HostCall x i8], ptr %table, i64 %number
  %gives = load ptr, ptr %site[HostCall.gives]
  %count = load i64, ptr %site[HostCall.gives_count]
  %found = alloca [$Found x i8], i64 %count, align 8
  %converter = load ptr, ptr %site[HostCall.conform]
  %is_hoped = icmp eq ptr %converter, null
  %cost = zext i1 %is_hoped to i64
  %reads = load i64, ptr %call[Call.reads_left]
  %reads_left = sub i64 %reads, %cost
  store i64 %reads_left, ptr %call[Call.reads_left]
  %spent = icmp eq i64 %reads_left, $SPENT
  br i1 %spent, label %failed, label %invoke
invoke:
  store atomic i64 1, ptr @shared[Shared.resting] monotonic, align 8
  %first = call ptr @apply(ptr %site, ptr %words, ptr %inputs)
  store atomic i64 0, ptr @shared[Shared.resting] monotonic, align 8
  br label %check
check:
  %result = phi ptr [%first, %invoke], [%conformed, %conform]
  %raised = icmp eq ptr %result, null
  br i1 %raised, label %failed, label %unpack
unpack:
  %ignored = icmp eq i64 %count, 0
  br i1 %ignored, label %done, label %match
match:
  store ptr %result, ptr %returned
  %matched = call i1 @match_inputs(ptr %call, ptr %gives, i64 %count, ptr %returned, ptr %found, ptr %words)
  br i1 %matched, label %unpacked, label %unforeseen
unforeseen:
  br i1 %is_hoped, label %give_up, label %conform
give_up:
  store i64 $DISAPPOINTED, ptr %call[Call.reads_left]
  call void @Py_DecRef(ptr %result)
  br label %failed
unpacked:
  %only_numbers = icmp eq i64 %cell_count, 0
  br i1 %only_numbers, label %done, label %hold
conform:
  %conformed = call ptr @PyObject_CallOneArg(ptr %converter, ptr %result)
  call void @Py_DecRef(ptr %result)
  br label %check
hold:
  call void @release_except(ptr %call, ptr %cells, i64 %cell_count, ptr %keep, i64 %keep_count)
  call void @hold_arrays(ptr %gives, ptr %found, i64 %count, ptr %cells, i64 %cell_count)
  br label %done
done:
  call void @Py_DecRef(ptr %result)
  %signalled = call i32 @PyErr_CheckSignals()
  %calm = icmp eq i32 %signalled, 0
  %answer = zext i1 %calm to i64
  ret i64 %answer
failed:
  ret i64 0
}

define internal ptr @apply(ptr %site, ptr %words, ptr %found) {
start:
  %count = load i64, ptr %site[HostCall.takes_count]
  %children = load ptr, ptr %site[HostCall.takes]
  %items = alloca ptr, i64 %count
  br label %next
next:
  %boxed = phi i64 [0, %start], [%following, %each]
  %more = icmp slt i64 %boxed, %count
  br i1 %more, label %each, label %invoke
each:
  %following = add i64 %boxed, 1
  %child = load ptr, ptr %children[%boxed]
  %item = call ptr @box(ptr %child, ptr %words, ptr %found)
  store ptr %item, ptr %items[%boxed]
  %no_item = icmp eq ptr %item, null
  br i1 %no_item, label %drop, label %next
invoke:
  %callee = load ptr, ptr %site[HostCall.callee]
  %first = load i64, ptr %site[HostCall.first]
  %positional = load i64, ptr %site[HostCall.positional]
  %keywords = load ptr, ptr %site[HostCall.keywords]
  %returned = call ptr @PyObject_Vectorcall(ptr %callee, ptr %items[%first], i64 %positional, ptr %keywords)
  %then = load ptr, ptr %site[HostCall.then]
  %has_sequel = icmp ne ptr %then, null
  %has_result = icmp ne ptr %returned, null
  %goes_on = and i1 %has_sequel, %has_result
  br i1 %goes_on, label %convert, label %drop
convert:
  %converted = call ptr @PyObject_CallOneArg(ptr %then, ptr %returned)
  call void @Py_DecRef(ptr %returned)
  br label %drop
drop:
  %result = phi ptr [null, %each], [%returned, %invoke], [%converted, %convert], [%result, %drop_one]
  %left = phi i64 [%boxed, %each], [%boxed, %invoke], [%boxed, %convert], [%fewer, %drop_one]
  %any = icmp sgt i64 %left, 0
  br i1 %any, label %drop_one, label %done
drop_one:
  %fewer = sub i64 %left, 1
  %last = load ptr, ptr %items[%fewer]
  call void @Py_DecRef(ptr %last)
  br label %drop
done:
  ret ptr %result
}

define void @release_except(ptr %call, ptr %cells, i64 %count, ptr %keep, i64 %keep_count) {
start:
  br label %next
next:
  %i = phi i64 [0, %start], [%following, %look]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %look, label %done
look:
  %following = add i64 %i, 1
  %owner = load ptr, ptr %cells[%i]
  %kept = call ptr @find_owner(ptr %keep, i64 %keep_count, ptr %owner)
  %spare = icmp eq ptr %kept, null
  %one_or_none = zext i1 %spare to i64
  call void @release(ptr %call, ptr %cells[%i], i64 %one_or_none)
  br label %next
done:
  ret void
}

; Give each array that was found an empty cell. No owner may take two, or keeping it could fill the slot.
define internal void @hold_arrays(ptr %inputs, ptr %found, i64 %count, ptr %cells, i64 %cell_count) {
start:
  br label %next
next:
  %i = phi i64 [0, %start], [%following, %look], [%following, %search], [%following, %hold]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %look, label %done
look:
  %following = add i64 %i, 1
  %input = getelementptr [$Input x i8], ptr %inputs, i64 %i
  %type = load ptr, ptr %input[Input.type]
  %is_array = icmp eq ptr %type, @ndarray
  br i1 %is_array, label %search, label %next
search:
  %record = getelementptr [$Found x i8], ptr %found, i64 %i
  %array = load ptr, ptr %record[Found.object]
  %owner = getelementptr i8, ptr %array, i64 1
  %held = call ptr @find_owner(ptr %cells, i64 %cell_count, ptr %owner)
  %new = icmp eq ptr %held, null
  br i1 %new, label %hold, label %next
hold:
  %cell = call ptr @find_owner(ptr %cells, i64 %cell_count, ptr null)
  store ptr %owner, ptr %cell
  call void @Py_IncRef(ptr %array)
  br label %next
done:
  ret void
}
