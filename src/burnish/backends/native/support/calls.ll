; Calls from Python into compiled code.

@empty_tuple = external global i8
@errstate = external global i8
@judge_errstate = external global i8
@measure_stack = external global i8
@mem_handler = external global i8
@ndarray = external global i8
@none = external global i8
@shared = external global i8
@start_pool = external global i8
@take_turn = external global i8
@true = external global i8
@failure_format = private constant [5 x i8] c"LLOO\00"

; The METH_FASTCALL | METH_KEYWORDS function of every variant. `self` is the ctypes object that holds its table.
define ptr @enter(ptr %self, ptr %arguments, i64 %positional, ptr %keywords) {
start:
  %call = alloca [$Call x i8], align 8
  store i64 $FUEL, ptr %call[Call.fuel]
  store ptr null, ptr %call[Call.thread_state]
  store ptr null, ptr %call[Call.pool]
  store i64 0, ptr %call[Call.stopped]
  store i64 0, ptr %call[Call.burnt]
  store i64 0, ptr %call[Call.reads_left]
  store i64 0, ptr %call[Call.takes_turns]
  store i64 0, ptr %call[Call.pinned]
  store ptr null, ptr %call[Call.kept]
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
errstate:
  call i32 @PyContextVar_Get(ptr @errstate, ptr null, ptr %call[Call.found])
  %state = load ptr, ptr %call[Call.found]
  call void @Py_DecRef(ptr %state)
  %harmless = load ptr, ptr @shared[Shared.harmless_errstate]
  %familiar = icmp eq ptr %state, %harmless
  br i1 %familiar, label %match, label %ask
match:
  %inputs = load ptr, ptr %variant[Variant.inputs]
  %input_count = load i64, ptr %variant[Variant.input_count]
  %word_count = load i64, ptr %variant[Variant.word_count]
  %cell_count = load i64, ptr %variant[Variant.cell_count]
  %found = alloca [$Found x i8], i64 %input_count, align 8
  %words = alloca i64, i64 %word_count
  %cells = alloca ptr, i64 %cell_count
  store ptr %variant, ptr %call[Call.variant]
  store ptr %found, ptr %call[Call.found]
  %matched = call i1 @match_inputs(ptr %call, ptr %inputs, i64 %input_count, ptr %arguments, ptr %found, ptr %words)
  br i1 %matched, label %spans, label %miss
spans:
  %pair_count = load i64, ptr %variant[Variant.apart_count]
  %no_pairs = icmp eq i64 %pair_count, 0
  br i1 %no_pairs, label %accept, label %separate
accept:
  %kept_form = load ptr, ptr %variant[Variant.kept]
  %keeps = icmp ne ptr %kept_form, null
  br i1 %keeps, label %keep, label %run
run:
  %main = load ptr, ptr %variant[Variant.main]
  %status = call i64 %main(ptr %call, ptr %words, ptr %cells)
  %thread_state = load i64, ptr %call[Call.thread_state]
  %unusual = or i64 %status, %thread_state
  %plain = icmp eq i64 %unusual, 0
  br i1 %plain, label %finish, label %rejoin
finish:
  %form = load ptr, ptr %variant[Variant.result]
  %boxer = load ptr, ptr %form[Form.box]
  %word = load i64, ptr %form[Form.word]
  %result = call ptr %boxer(ptr %form, ptr %words[%word], ptr %words, ptr %found)
  %pinned = load i64, ptr %call[Call.pinned]
  %heap = load i64, ptr %call[Call.close_heap]
  %memory = or i64 %heap, %cell_count
  %held = or i64 %pinned, %memory
  %nothing_held = icmp eq i64 %held, 0
  br i1 %nothing_held, label %done, label %tidy
done:
  ret ptr %result
tidy:
  call void @release(ptr %call, ptr %cells, i64 %cell_count)
  %published = call ptr @end_call(ptr %call, ptr %result, i1 true)
  ret ptr %published
compare:
  %outcome = call i32 @PyObject_RichCompareBool(ptr %given, ptr %names, i32 $EQUAL)
  %equal_names = icmp eq i32 %outcome, 1
  br i1 %equal_names, label %errstate, label %miss
ask:
  %verdict = call ptr @PyObject_CallNoArgs(ptr @judge_errstate)
  call void @Py_DecRef(ptr %verdict)
  %interrupted = icmp eq ptr %verdict, null
  br i1 %interrupted, label %raised, label %judged
judged:
  %compilable = icmp eq ptr %verdict, @true
  br i1 %compilable, label %match, label %interpret
separate:
  %pairs = load ptr, ptr %variant[Variant.apart]
  %apart = call i1 @are_apart(ptr %pairs, i64 %pair_count, ptr %found)
  br i1 %apart, label %accept, label %miss
keep:
  call void @pin_inputs(ptr %call)
  %kept = call ptr @box(ptr %kept_form, ptr %words, ptr %found)
  store ptr %kept, ptr %call[Call.kept]
  %no_memory = icmp eq ptr %kept, null
  br i1 %no_memory, label %unkept, label %run
unkept:
  call ptr @end_call(ptr %call, ptr null, i1 false)
  br label %raised
rejoin:
  call void @need_gil(ptr %call)
  %ok = icmp eq i64 %status, $OK
  br i1 %ok, label %finish, label %abandon
abandon:
  call void @release(ptr %call, ptr %cells, i64 %cell_count)
  %missed = icmp eq i64 %status, $MISSED
  br i1 %missed, label %miss, label %inquire
inquire:
  %reads_left = load i64, ptr %call[Call.reads_left]
  %given_up = icmp slt i64 %reads_left, 0
  br i1 %given_up, label %regret, label %fail
regret:
  ; If that has wasted much, no later call matches.
  %burnt = load i64, ptr %call[Call.burnt]
  %has_polled = icmp ne i64 %burnt, 0
  %spent = icmp eq i64 %reads_left, $SPENT
  %wasteful = or i1 %has_polled, %spent
  %wanted_from_now = select i1 %wasteful, i64 -1, i64 %wanted
  store i64 %wanted_from_now, ptr %variant[Variant.positional]
  br label %miss
fail:
  %sequel = call ptr @handle_failure(ptr %call, i64 %status)
  %nobody = icmp eq ptr %sequel, null
  br i1 %nobody, label %end, label %hand_on
end:
  call ptr @end_call(ptr %call, ptr null, i1 true)
  br label %raised
hand_on:
  %pair = getelementptr i8, ptr %sequel[Tuple.items], i64 0
  %successor = load ptr, ptr %pair[0]
  %from_point = load ptr, ptr %pair[1]
  %resumes = icmp eq ptr %from_point, @true
  call void @Py_IncRef(ptr %successor)
  call void @Py_DecRef(ptr %sequel)
  %ready = call ptr @end_call(ptr %call, ptr %successor, i1 %resumes)
  %unpublished = icmp eq ptr %ready, null
  br i1 %unpublished, label %raised, label %go_on
go_on:
  %final = call ptr @PyObject_Vectorcall(ptr %ready, ptr %arguments, i64 %positional, ptr %keywords)
  call void @Py_DecRef(ptr %ready)
  ret ptr %final
miss:
  call ptr @end_call(ptr %call, ptr null, i1 false)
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

; Let go of all that the call holds but its cells. See `close_heap` for the rest.
define internal ptr @end_call(ptr %call, ptr %result, i1 %publish) {
start:
  %close = load ptr, ptr %call[Call.close_heap]
  %has_heap = icmp ne ptr %close, null
  br i1 %has_heap, label %close_heap, label %closed
close_heap:
  %flag = zext i1 %publish to i64
  %published = call ptr %close(ptr %call, ptr %result, i64 %flag)
  br label %closed
closed:
  %answer = phi ptr [%result, %start], [%published, %close_heap]
  %pinned = load i64, ptr %call[Call.pinned]
  %loose = icmp eq i64 %pinned, 0
  br i1 %loose, label %done, label %unpin
unpin:
  %kept = load ptr, ptr %call[Call.kept]
  call void @Py_DecRef(ptr %kept)
  call void @visit_inputs(ptr %call, ptr @unpin)
  br label %done
done:
  ret ptr %answer
}

; Null with an exception set, or a pair: the function that finishes the call, and whether it goes on from a point.
define internal ptr @handle_failure(ptr %call, i64 %status) {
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
  %kept = load ptr, ptr %call[Call.kept]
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

; Each thread's is worked out once. It gives false with an exception set.
define i1 @find_stack_floor(ptr %call) {
start:
  %key = load ptr, ptr @shared[Shared.stack_floors]
  %floor = call ptr @PyThread_tss_get(ptr %key)
  store ptr %floor, ptr %call[Call.stack_floor]
  %unknown = icmp eq ptr %floor, null
  br i1 %unknown, label %ask, label %done
ask:
  call void @pin_inputs(ptr %call)
  %answer = call ptr @PyObject_CallNoArgs(ptr @measure_stack)
  %failed = icmp eq ptr %answer, null
  br i1 %failed, label %interrupted, label %keep
keep:
  %address = call i64 @PyLong_AsLongLong(ptr %answer)
  call void @Py_DecRef(ptr %answer)
  %found = inttoptr i64 %address to ptr
  call i32 @PyThread_tss_set(ptr %key, ptr %found)
  store ptr %found, ptr %call[Call.stack_floor]
  br label %done
interrupted:
  ret i1 false
done:
  ret i1 true
}
