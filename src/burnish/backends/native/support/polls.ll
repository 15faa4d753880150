; What a call does when its fuel has run out: it lets other threads have the GIL, and signal handlers run.

declare i64 @_PyTime_GetMonotonicClock()
declare i32 @PyTime_MonotonicRaw(ptr)

; In nanoseconds. It needs no GIL.
define i64 @now() {
  %time = alloca i64
  $READ_CLOCK
  %now = load i64, ptr %time
  ret i64 %now
}

define internal i64 @fuel_spent(ptr %call) {
  %burnt = load i64, ptr %call[Call.burnt]
  %fuel = load i64, ptr %call[Call.fuel]
  %since = sub i64 $FUEL, %fuel
  %spent = add i64 %burnt, %since
  ret i64 %spent
}

; Whether the call may go on. If not, either an exception is set or its job has been called off.
define i1 @poll(ptr %call) {
start:
  %spent = call i64 @fuel_spent(ptr %call)
  store i64 %spent, ptr %call[Call.burnt]
  store i64 $FUEL, ptr %call[Call.fuel]
  %pool = load ptr, ptr %call[Call.pool]
  %in_job = icmp ne ptr %pool, null
  br i1 %in_job, label %part, label %whole
whole:
  %calm = call i1 @share_interpreter(ptr %call)
  br i1 %calm, label %go_on, label %stop
part:
  %failed_at = load atomic i64, ptr %pool[Pool.failed_at] monotonic, align 8
  %begin = load i64, ptr %call[Call.begin]
  %matters = icmp slt i64 %begin, %failed_at
  br i1 %matters, label %needed, label %stop
needed:
  %outer = load ptr, ptr %call[Call.whole]
  %on_worker = icmp eq ptr %outer, null
  br i1 %on_worker, label %go_on, label %ask
ask:
  %outer_goes_on = call i1 @poll(ptr %outer)
  br i1 %outer_goes_on, label %go_on, label %call_off
call_off:
  atomicrmw xchg ptr %pool[Pool.failed_at], i64 -1 monotonic
  br label %stop
stop:
  store i64 1, ptr %call[Call.stopped]
  ret i1 false
go_on:
  ret i1 true
}

; A call that will write containers back would undo what other threads had done to them, so it keeps the GIL.
define internal i1 @share_interpreter(ptr %call) {
start:
  %now = call i64 @now()
  %state = load ptr, ptr %call[Call.thread_state]
  %has_gil = icmp eq ptr %state, null
  br i1 %has_gil, label %signals, label %away
away:
  %signals_at = load i64, ptr %call[Call.signals_at]
  %due = icmp sge i64 %now, %signals_at
  br i1 %due, label %return, label %go_on
return:
  call void @need_gil(ptr %call)
  br label %signals
signals:
  call void @pin_inputs(ptr %call)
  %signalled = call i32 @PyErr_CheckSignals()
  %raised = icmp ne i32 %signalled, 0
  br i1 %raised, label %stop, label %heap
heap:
  %close = load ptr, ptr %call[Call.close_heap]
  %has_heap = icmp ne ptr %close, null
  br i1 %has_heap, label %containers, label %share
containers:
  %imports = load ptr, ptr %call[Call.imports]
  %writes_back = icmp ne ptr %imports, null
  br i1 %writes_back, label %go_on, label %share
share:
  call void @lock_arrays(ptr %call)
  %turns = load i64, ptr %call[Call.takes_turns]
  %hold_until = load i64, ptr %call[Call.hold_until]
  %always = icmp ne i64 %turns, 0
  %early = icmp slt i64 %now, %hold_until
  %for_now = and i1 %early, %has_gil
  %holds = or i1 %always, %for_now
  br i1 %holds, label %take_turn, label %let_go
take_turn:
  %none = call ptr @PyObject_CallNoArgs(ptr @take_turn)
  call void @Py_DecRef(ptr %none)
  %returned = icmp ne ptr %none, null
  ret i1 %returned
let_go:
  %thread = call $LONG @PyThread_get_thread_ident()
  %main_thread = load $LONG, ptr @shared[Shared.main_thread]
  %handles_signals = icmp eq $LONG %thread, %main_thread
  %released_at = call i64 @now()
  %soon = add i64 %released_at, $SIGNAL_PERIOD
  %next_time = select i1 %handles_signals, i64 %soon, i64 $NEVER
  store i64 %next_time, ptr %call[Call.signals_at]
  store i64 %released_at, ptr %call[Call.released_at]
  %saved = call ptr @PyEval_SaveThread()
  store ptr %saved, ptr %call[Call.thread_state]
  br label %go_on
go_on:
  ret i1 true
stop:
  ret i1 false
}

; Take the GIL back, and keep it for as long as that took, so that waiting is at most half of the call. Keep it for a
; while too if it was only just let go: a thread that waits for it would be woken too late, again and again.
define void @need_gil(ptr %call) {
start:
  %state = load ptr, ptr %call[Call.thread_state]
  %has_gil = icmp eq ptr %state, null
  br i1 %has_gil, label %done, label %take
done:
  ret void
take:
  %asked_at = call i64 @now()
  call void @PyEval_RestoreThread(ptr %state)
  store ptr null, ptr %call[Call.thread_state]
  %now = call i64 @now()
  %released_at = load i64, ptr %call[Call.released_at]
  %away = sub i64 %asked_at, %released_at
  %in_vain = icmp slt i64 %away, $LEAST_ABSENCE
  %waited = sub i64 %now, %asked_at
  %owed = select i1 %in_vain, i64 $LONGEST_HOLD, i64 %waited
  %hold = call i64 @llvm.smin.i64(i64 %owed, i64 $LONGEST_HOLD)
  %hold_until = add i64 %now, %hold
  store i64 %hold_until, ptr %call[Call.hold_until]
  ret void
}

; Before any Python code runs, since that may rebind a global or empty a list.
define internal void @pin_inputs(ptr %call) {
start:
  %pinned = load i64, ptr %call[Call.pinned]
  %loose = icmp eq i64 %pinned, 0
  br i1 %loose, label %first, label %done
done:
  ret void
first:
  store i64 $PINNED, ptr %call[Call.pinned]
  store i64 0, ptr %call[Call.hold_until]
  call void @visit_inputs(ptr %call, ptr @pin)
  ret void
}

define internal void @lock_arrays(ptr %call) {
start:
  %pinned = load i64, ptr %call[Call.pinned]
  %unlocked = icmp eq i64 %pinned, $PINNED
  br i1 %unlocked, label %first, label %done
first:
  store i64 $LOCKED, ptr %call[Call.pinned]
  call void @visit_inputs(ptr %call, ptr @lock_array)
  br label %done
done:
  ret void
}

define internal void @visit_inputs(ptr %call, ptr %visit) {
start:
  %variant = load ptr, ptr %call[Call.variant]
  %count = load i64, ptr %variant[Variant.input_count]
  %found = load ptr, ptr %call[Call.found]
  br label %next
next:
  %i = phi i64 [0, %start], [%following, %each]
  %more = icmp slt i64 %i, %count
  br i1 %more, label %each, label %done
each:
  %following = add i64 %i, 1
  %record = getelementptr [$Found x i8], ptr %found, i64 %i
  %object = load ptr, ptr %record[Found.object]
  call void %visit(ptr %record, ptr %object)
  br label %next
done:
  ret void
}

define internal void @pin(ptr %record, ptr %object) {
  store ptr null, ptr %record[Found.lock]
  call void @Py_IncRef(ptr %object)
  ret void
}

define internal void @unpin(ptr %record, ptr %object) {
  %lock = load ptr, ptr %record[Found.lock]
  call void @Py_DecRef(ptr %lock)
  call void @Py_DecRef(ptr %object)
  ret void
}

; NumPy will not resize an array that has a weak reference, even with `refcheck=False`. The one to refer to is the last
; along the chain of bases, since that has the memory.
define internal void @lock_array(ptr %record, ptr %input) {
start:
  br label %next
next:
  %array = phi ptr [null, %start], [%object, %descend]
  %object = phi ptr [%input, %start], [%base, %descend]
  %nothing = icmp eq ptr %object, null
  br i1 %nothing, label %last, label %test
test:
  %type = load ptr, ptr %object[Object.type]
  %related = call i32 @PyType_IsSubtype(ptr %type, ptr @ndarray)
  %is_array = icmp ne i32 %related, 0
  br i1 %is_array, label %descend, label %last
descend:
  %base = load ptr, ptr %object[Array.base]
  br label %next
last:
  %any = icmp ne ptr %array, null
  br i1 %any, label %refer, label %done
refer:
  %reference = call ptr @PyWeakref_NewRef(ptr %array, ptr null)
  store ptr %reference, ptr %record[Found.lock]
  call void @PyErr_Clear()
  br label %done
done:
  ret void
}
