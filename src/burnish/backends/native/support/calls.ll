; Calls from Python into compiled code, and from compiled code to Python and to the thread pool.

@failure_format = private constant [5 x i8] c"LLOO\00"

; The METH_FASTCALL | METH_KEYWORDS function of every variant. `self` is the ctypes object that holds its table.
define ptr @enter(ptr %self, ptr %arguments, i64 %positional, ptr %keywords) {
start:
  %call = alloca [$Call x i8], align 8
  store ptr null, ptr %call[Call.close_heap]
  %variant = load ptr, ptr %self[Object.content]
  %wanted = load i64, ptr %variant[Variant.positional]
  %same_count = icmp eq i64 %positional, %wanted
  br i1 %same_count, label %named, label %miss
named:
  %names = load ptr, ptr %variant[Variant.keywords]
  %unnamed = icmp eq ptr %keywords, null
  %given = select i1 %unnamed, ptr @empty_tuple, ptr %keywords
  %same_names = icmp eq ptr %given, %names
  br i1 %same_names, label %errstate, label %compare
compare:
  %outcome = call i32 @PyObject_RichCompareBool(ptr %given, ptr %names, i32 $EQUAL)
  %equal_names = icmp eq i32 %outcome, 1
  br i1 %equal_names, label %errstate, label %miss
errstate:
  call i32 @PyContextVar_Get(ptr @errstate, ptr null, ptr %call)
  %state = load ptr, ptr %call
  call void @Py_DecRef(ptr %state)
  %harmless = load ptr, ptr @shared[Shared.harmless_errstate]
  %familiar = icmp eq ptr %state, %harmless
  br i1 %familiar, label %match, label %ask
ask:
  %verdict = call ptr @PyObject_CallNoArgs(ptr @judge_errstate)
  call void @Py_DecRef(ptr %verdict)
  %interrupted = icmp eq ptr %verdict, null
  br i1 %interrupted, label %raised, label %judged
judged:
  %compilable = icmp eq ptr %verdict, @true
  br i1 %compilable, label %match, label %interpret
match:
  %inputs = load ptr, ptr %variant[Variant.inputs]
  %input_count = load i64, ptr %variant[Variant.input_count]
  %word_count = load i64, ptr %variant[Variant.word_count]
  %found = alloca [$Found x i8], i64 %input_count, align 8
  %words = alloca i64, i64 %word_count
  %matched = call i1 @match_inputs(ptr %call, ptr %inputs, i64 %input_count, ptr %arguments, ptr %found, ptr %words)
  br i1 %matched, label %spans, label %miss
spans:
  %pairs = load ptr, ptr %variant[Variant.apart]
  %pair_count = load i64, ptr %variant[Variant.apart_count]
  %apart = call i1 @are_apart(ptr %pairs, i64 %pair_count, ptr %found)
  br i1 %apart, label %accept, label %miss
accept:
  store ptr %variant, ptr %call[Call.variant]
  store ptr %found, ptr %call[Call.found]
  %kept_form = load ptr, ptr %variant[Variant.kept]
  %keeps = icmp ne ptr %kept_form, null
  br i1 %keeps, label %keep, label %run
keep:
  %held = call ptr @box(ptr %kept_form, ptr %words, ptr %found)
  %no_memory = icmp eq ptr %held, null
  br i1 %no_memory, label %unkept, label %run
unkept:
  call ptr @end_heap(ptr %call, ptr null, i1 false)
  br label %raised
run:
  %kept = phi ptr [null, %accept], [%held, %keep]
  %cell_count = load i64, ptr %variant[Variant.cell_count]
  %cells = alloca ptr, i64 %cell_count
  %main = load ptr, ptr %variant[Variant.main]
  %status = call i64 %main(ptr %call, ptr %words, ptr %cells)
  %ok = icmp eq i64 %status, $OK
  br i1 %ok, label %finish, label %abandon
finish:
  %form = load ptr, ptr %variant[Variant.result]
  %result = call ptr @box(ptr %form, ptr %words, ptr %found)
  call void @release(ptr %cells, i64 %cell_count)
  call void @Py_DecRef(ptr %kept)
  %published = call ptr @end_heap(ptr %call, ptr %result, i1 true)
  ret ptr %published
abandon:
  call void @release(ptr %cells, i64 %cell_count)
  %missed = icmp eq i64 %status, $MISSED
  br i1 %missed, label %turn_away, label %fail
turn_away:
  call void @Py_DecRef(ptr %kept)
  br label %miss
fail:
  %sequel = call ptr @handle_failure(ptr %call, i64 %status, ptr %kept)
  call void @Py_DecRef(ptr %kept)
  %nobody = icmp eq ptr %sequel, null
  br i1 %nobody, label %end, label %hand_on
end:
  call ptr @end_heap(ptr %call, ptr null, i1 true)
  br label %raised
hand_on:
  %pair = getelementptr i8, ptr %sequel[Tuple.items], i64 0
  %successor = load ptr, ptr %pair[0]
  %from_point = load ptr, ptr %pair[1]
  %resumes = icmp eq ptr %from_point, @true
  call void @Py_IncRef(ptr %successor)
  call void @Py_DecRef(ptr %sequel)
  %ready = call ptr @end_heap(ptr %call, ptr %successor, i1 %resumes)
  %unpublished = icmp eq ptr %ready, null
  br i1 %unpublished, label %raised, label %go_on
go_on:
  %final = call ptr @PyObject_Vectorcall(ptr %ready, ptr %arguments, i64 %positional, ptr %keywords)
  call void @Py_DecRef(ptr %ready)
  ret ptr %final
miss:
  call ptr @end_heap(ptr %call, ptr null, i1 false)
  %previous = load ptr, ptr %variant[Variant.previous]
  br label %forward
interpret:
  %function = load ptr, ptr %variant[Variant.function]
  br label %forward
forward:
  %callee = phi ptr [%previous, %miss], [%function, %interpret]
  %answer = call ptr @PyObject_Vectorcall(ptr %callee, ptr %arguments, i64 %positional, ptr %keywords)
  ret ptr %answer
raised:
  ret ptr null
}

; See `close_heap`.
define internal ptr @end_heap(ptr %call, ptr %result, i1 %publish) {
start:
  %close = load ptr, ptr %call[Call.close_heap]
  %has_heap = icmp ne ptr %close, null
  br i1 %has_heap, label %end, label %done
end:
  %flag = zext i1 %publish to i64
  %answer = call ptr %close(ptr %call, ptr %result, i64 %flag)
  ret ptr %answer
done:
  ret ptr %result
}

; Null with an exception set, or a pair: the function that finishes the call, and whether it goes on from a point.
define internal ptr @handle_failure(ptr %call, i64 %status, ptr %kept) {
start:
  %pending = alloca [3 x ptr]
  %variant = load ptr, ptr %call[Call.variant]
  call void @PyErr_Fetch(ptr %pending[0], ptr %pending[1], ptr %pending[2])
  call void @PyErr_NormalizeException(ptr %pending[0], ptr %pending[1], ptr %pending[2])
  %class = load ptr, ptr %pending[0]
  %raised = load ptr, ptr %pending[1]
  %traceback = load ptr, ptr %pending[2]
  %has_traceback = icmp ne ptr %traceback, null
  br i1 %has_traceback, label %attach, label %ask
attach:
  call i32 @PyException_SetTraceback(ptr %raised, ptr %traceback)
  br label %ask
ask:
  %has_raised = icmp ne ptr %raised, null
  %raised_or_none = select i1 %has_raised, ptr %raised, ptr @none
  %has_kept = icmp ne ptr %kept, null
  %kept_or_none = select i1 %has_kept, ptr %kept, ptr @none
  %details = ptrtoint ptr %call[Call.details] to i64
  %handler = load ptr, ptr %variant[Variant.on_failure]
  %error = call ptr (ptr, ptr, ...) @PyObject_CallFunction(
      ptr %handler, ptr @failure_format, i64 %status, i64 %details, ptr %raised_or_none, ptr %kept_or_none)
  call void @Py_DecRef(ptr %class)
  call void @Py_DecRef(ptr %raised)
  call void @Py_DecRef(ptr %traceback)
  %handler_raised = icmp eq ptr %error, null
  br i1 %handler_raised, label %nobody, label %answered
answered:
  %type = load ptr, ptr %error[Object.type]
  %tuple = load ptr, ptr @empty_tuple[Object.type]
  %is_pair = icmp eq ptr %type, %tuple
  br i1 %is_pair, label %go_on, label %raise
go_on:
  ret ptr %error
raise:
  call void @PyErr_SetObject(ptr %type, ptr %error)
  call void @Py_DecRef(ptr %error)
  br label %nobody
nobody:
  ret ptr null
}

; `host.call`. The results replace the arguments in `words`. It gives 0 with an exception set, or 1.
define i64 @host_call(ptr %call, i64 %number, ptr %words, ptr %cells, i64 %cell_count, ptr %keep, i64 %keep_count) {
start:
  %returned = alloca ptr
  store atomic i64 1, ptr @shared[Shared.resting] monotonic, align 8
  %variant = load ptr, ptr %call[Call.variant]
  %inputs = load ptr, ptr %call[Call.found]
  %table = load ptr, ptr %variant[Variant.host_calls]
  %site = getelementptr [$HostCall x i8], ptr %table, i64 %number
  %gives = load ptr, ptr %site[HostCall.gives]
  %count = load i64, ptr %site[HostCall.gives_count]
  %found = alloca [$Found x i8], i64 %count, align 8
  %takes = load ptr, ptr %site[HostCall.takes]
  %arguments = call ptr @box(ptr %takes, ptr %words, ptr %inputs)
  %no_arguments = icmp eq ptr %arguments, null
  br i1 %no_arguments, label %failed, label %invoke
invoke:
  %callee = load ptr, ptr %site[HostCall.callee]
  %first = call ptr @PyObject_Call(ptr %callee, ptr %arguments, ptr null)
  call void @Py_DecRef(ptr %arguments)
  br label %check
check:
  %result = phi ptr [%first, %invoke], [%conformed, %conform]
  %raised = icmp eq ptr %result, null
  br i1 %raised, label %failed, label %unpack
unpack:
  store ptr %result, ptr %returned
  %matched = call i1 @match_inputs(ptr %call, ptr %gives, i64 %count, ptr %returned, ptr %found, ptr %words)
  br i1 %matched, label %done, label %conform
conform:
  %converter = load ptr, ptr %site[HostCall.conform]
  %conformed = call ptr @PyObject_CallOneArg(ptr %converter, ptr %result)
  call void @Py_DecRef(ptr %result)
  br label %check
done:
  call void @release_except(ptr %cells, i64 %cell_count, ptr %keep, i64 %keep_count)
  call void @hold_arrays(ptr %gives, ptr %found, i64 %count, ptr %cells, i64 %cell_count)
  call void @Py_DecRef(ptr %result)
  ret i64 1
failed:
  ret i64 0
}

define void @release_except(ptr %cells, i64 %count, ptr %keep, i64 %keep_count) {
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
  call void @release(ptr %cells[%i], i64 %one_or_none)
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

; `thread.split`. The body is a function of the call, the captured values, `begin` and `end` that gives a status.
define i64 @split(ptr %call, ptr %body, ptr %captured, i64 %count, i64 %work, i64 %grain) {
start:
  %heavy = icmp sge i64 %work, $SHARED_FROM
  %divisible = icmp sgt i64 %count, %grain
  %worth_sharing = and i1 %heavy, %divisible
  br i1 %worth_sharing, label %share, label %alone
share:
  %share_out = load ptr, ptr @shared[Shared.split]
  %shared_status = call i64 %share_out(ptr %call, ptr %body, ptr %captured, i64 %count, i64 %work, i64 %grain)
  ret i64 %shared_status
alone:
  %any = icmp sgt i64 %count, 0
  br i1 %any, label %run, label %nothing
run:
  %status = call i64 %body(ptr %call, ptr %captured, i64 0, i64 %count)
  ret i64 %status
nothing:
  ret i64 $OK
}

; `Shared.split` until there is a pool. With no workers about, the caller is sure to hold the GIL.
define i64 @start_and_split(ptr %call, ptr %body, ptr %captured, i64 %count, i64 %work, i64 %grain) {
start:
  %none = call ptr @PyObject_CallNoArgs(ptr @start_pool)
  call void @Py_DecRef(ptr %none)
  %started = icmp ne ptr %none, null
  br i1 %started, label %retry, label %raised
retry:
  %status = call i64 @split(ptr %call, ptr %body, ptr %captured, i64 %count, i64 %work, i64 %grain)
  ret i64 %status
raised:
  ret i64 $RAISED
}

; `Shared.split` when there is to be one thread.
define i64 @split_alone(ptr %call, ptr %body, ptr %captured, i64 %count, i64 %work, i64 %grain) {
  %status = call i64 %body(ptr %call, ptr %captured, i64 0, i64 %count)
  ret i64 %status
}
