; `thread.split`, as far as it needs no pool.
;
; The body is a function of a call, the captured values, `begin` and `end` that gives a status. A loop over that range
; does not poll, so a long job is run in pieces, with a poll after each.

; A negative estimate is the least that the work can be, and with 0 the range runs in order.
; If a poll fails, the status is `stopped`.
define i64 @split(ptr %call, ptr %body, ptr %captured, i64 %count, i64 %estimate, i64 %grain, i64 %stopped) {
start:
  %job = alloca [$Job x i8], align 8
  %any = icmp sgt i64 %count, 0
  br i1 %any, label %weigh, label %nothing
weigh:
  %magnitude = call i64 @llvm.abs.i64(i64 %estimate, i1 false)
  %is_known = icmp sge i64 %estimate, 0
  %indivisible = icmp sle i64 %count, %grain
  %needs_no_probe = or i1 %is_known, %indivisible
  %small = icmp ult i64 %magnitude, $SHARED_FROM
  %light = and i1 %small, %needs_no_probe
  br i1 %light, label %at_once, label %describe
at_once:
  call i64 @pay(ptr %call, i64 %magnitude)
  %own_status = call i64 %body(ptr %call, ptr %captured, i64 0, i64 %count)
  br label %done
describe:
  store ptr %body, ptr %job[Job.body]
  store ptr %captured, ptr %job[Job.captured]
  store i64 0, ptr %job[Job.begin]
  store i64 %count, ptr %job[Job.count]
  store i64 0, ptr %job[Job.piece]
  store i64 %grain, ptr %job[Job.grain]
  %negated = sub i64 0, %estimate
  %unknown = icmp ult i64 %negated, $PROBED_UNDER
  br i1 %unknown, label %probe, label %run
probe:
  %probed_status = call i64 @probe(ptr %call, ptr %job, i64 %negated)
  br label %done
run:
  %job_status = call i64 @run_job(ptr %call, ptr %job, i64 %magnitude)
  br label %done
done:
  %status = phi i64 [%own_status, %at_once], [%probed_status, %probe], [%job_status, %run]
  %polled = load i64, ptr %call[Call.stopped]
  %calm = icmp eq i64 %polled, 0
  %answer = select i1 %calm, i64 %status, i64 %stopped
  ret i64 %answer
nothing:
  ret i64 $OK
}

define internal i64 @pay(ptr %call, i64 %work) {
  %ops = mul i64 %work, $OPS_PER_CYCLE
  %fuel = load i64, ptr %call[Call.fuel]
  %left = sub i64 %fuel, %ops
  store i64 %left, ptr %call[Call.fuel]
  ret i64 %left
}

define internal i64 @run_job(ptr %call, ptr %job, i64 %estimate) {
start:
  %count = load i64, ptr %job[Job.count]
  %grain = load i64, ptr %job[Job.grain]
  %wrapped = icmp ugt i64 %estimate, $MOST_WORK
  %work = select i1 %wrapped, i64 $MOST_WORK, i64 %estimate
  %left = call i64 @pay(ptr %call, i64 %work)
  %spent = icmp slt i64 %left, 0
  br i1 %spent, label %poll, label %choose
poll:
  %go_on = call i1 @poll(ptr %call)
  br i1 %go_on, label %measure, label %raised
measure:
  %pieces = udiv i64 %work, $PIECE_WORK
  %long = icmp ugt i64 %pieces, 1
  br i1 %long, label %cut, label %choose
cut:
  %items = udiv i64 %count, %pieces
  %grains = udiv i64 %items, %grain
  %whole_grains = call i64 @llvm.smax.i64(i64 %grains, i64 1)
  %piece = mul i64 %whole_grains, %grain
  store i64 %piece, ptr %job[Job.piece]
  br label %choose
choose:
  %pool = load ptr, ptr %call[Call.pool]
  %outermost = icmp eq ptr %pool, null
  %divisible = icmp sgt i64 %count, %grain
  %worth_sharing = and i1 %outermost, %divisible
  %share_out = load ptr, ptr @shared[Shared.split]
  %runner = select i1 %worth_sharing, ptr %share_out, ptr @split_alone
  %status = call i64 %runner(ptr %call, ptr %job, i64 %work)
  ret i64 %status
raised:
  ret i64 $RAISED
}

; Run ever longer ranges alone, until the fuel that they have burnt says that the rest is worth sharing. A job that is
; shared is timed, so that the next one of the same body need not lose its first range.
define internal i64 @probe(ptr %call, ptr %job, i64 %least) {
start:
  %body = load i64, ptr %job[Job.body]
  %count = load i64, ptr %job[Job.count]
  %grain = load i64, ptr %job[Job.grain]
  %mixed = mul i64 %body, u0x9e3779b97f4a7c15
  %hash = lshr i64 %mixed, 32
  %number = urem i64 %hash, $COSTS
  %entry = getelementptr [2 x i64], ptr @shared[Shared.costs], i64 %number
  %last_body = load atomic i64, ptr %entry[0] monotonic, align 8
  %last_cost = load atomic i64, ptr %entry[1] monotonic, align 8
  %met_before = icmp eq i64 %last_body, %body
  %remembered = select i1 %met_before, i64 %last_cost, i64 0
  %least_cost = udiv i64 %least, %count
  call i64 @pay(ptr %call, i64 %least)
  %at_first = call i64 @fuel_spent(ptr %call)
  br label %judge
judge:
  %begin = phi i64 [0, %start], [%end, %learn]
  %cost = phi i64 [%remembered, %start], [%new_cost, %learn]
  %rest = sub i64 %count, %begin
  %work = mul i64 %cost, %rest
  %worth_sharing = icmp uge i64 %work, $SHARED_FROM
  br i1 %worth_sharing, label %share, label %alone
alone:
  %longer = mul i64 %begin, 7
  %wanted = add i64 %longer, %grain
  %length = call i64 @llvm.smin.i64(i64 %wanted, i64 %rest)
  %end = add i64 %begin, %length
  %own_status = call i64 @run_range(ptr %call, ptr %job, i64 %begin, i64 %end)
  %ok = icmp eq i64 %own_status, $OK
  %more = icmp slt i64 %end, %count
  %go_on = and i1 %ok, %more
  br i1 %go_on, label %learn, label %ended
ended:
  ret i64 %own_status
learn:
  %by_now = call i64 @fuel_spent(ptr %call)
  %ops = sub i64 %by_now, %at_first
  %cycles = udiv i64 %ops, $OPS_PER_CYCLE
  %each = udiv i64 %cycles, %end
  %new_cost = add i64 %each, %least_cost
  br label %judge
share:
  store i64 %begin, ptr %job[Job.begin]
  store i64 %rest, ptr %job[Job.count]
  %doubted = shl i64 %work, 2
  %began = call i64 @now()
  %status = call i64 @run_job(ptr %call, ptr %job, i64 %doubted)
  %now = call i64 @now()
  %time = sub i64 %now, %began
  %all_cycles = mul i64 %time, $CYCLES_PER_NANOSECOND
  %measured = udiv i64 %all_cycles, %rest
  store atomic i64 %body, ptr %entry[0] monotonic, align 8
  store atomic i64 %measured, ptr %entry[1] monotonic, align 8
  ret i64 %status
}

define i64 @run_range(ptr %call, ptr %job, i64 %begin, i64 %end) {
start:
  %body = load ptr, ptr %job[Job.body]
  %captured = load ptr, ptr %job[Job.captured]
  %piece = load i64, ptr %job[Job.piece]
  %short = icmp eq i64 %piece, 0
  br i1 %short, label %at_once, label %next
at_once:
  %only_status = call i64 %body(ptr %call, ptr %captured, i64 %begin, i64 %end)
  ret i64 %only_status
next:
  %from = phi i64 [%begin, %start], [%to, %polled]
  %left = sub i64 %end, %from
  %length = call i64 @llvm.smin.i64(i64 %left, i64 %piece)
  %to = add i64 %from, %length
  %status = call i64 %body(ptr %call, ptr %captured, i64 %from, i64 %to)
  %ok = icmp eq i64 %status, $OK
  br i1 %ok, label %poll, label %done
poll:
  %go_on = call i1 @poll(ptr %call)
  br i1 %go_on, label %polled, label %raised
polled:
  %more = icmp slt i64 %to, %end
  br i1 %more, label %next, label %done
done:
  ret i64 %status
raised:
  ret i64 $RAISED
}

; `Shared.split` until there is a pool.
define i64 @start_and_split(ptr %call, ptr %job, i64 %work) {
start:
  call void @need_gil(ptr %call)
  call void @pin_inputs(ptr %call)
  %address = call ptr @PyObject_CallNoArgs(ptr @start_pool)
  %started = icmp ne ptr %address, null
  br i1 %started, label %poll, label %raised
poll:
  %number = call i64 @PyLong_AsLongLong(ptr %address)
  call void @Py_DecRef(ptr %address)
  store i64 0, ptr %call[Call.hold_until]
  %go_on = call i1 @poll(ptr %call)
  br i1 %go_on, label %retry, label %raised
retry:
  %share_out = inttoptr i64 %number to ptr
  %status = call i64 %share_out(ptr %call, ptr %job, i64 %work)
  ret i64 %status
raised:
  store i64 1, ptr %call[Call.stopped]
  ret i64 $RAISED
}

; `Shared.split` when there is to be one thread.
define i64 @split_alone(ptr %call, ptr %job, i64 %work) {
  %begin = load i64, ptr %job[Job.begin]
  %count = load i64, ptr %job[Job.count]
  %end = add i64 %begin, %count
  %status = call i64 @run_range(ptr %call, ptr %job, i64 %begin, i64 %end)
  ret i64 %status
}
