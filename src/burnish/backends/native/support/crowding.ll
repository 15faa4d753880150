; How a worker finds out that other programs want the cores. Sharing a short job then wastes more than it gains.
;
; Time for which it is kept from running adds to a debt, and time for which it runs pays that off. Time for which it
; sees the caller kept from running adds much more, since then there is no core to spare at all. With too much debt it
; goes on the bench, where only long jobs wake it, and for longer each time until the debt has been paid.

declare i64 @thread_time()

; Before it waits for long: whether a brief chunk of the caller's share is still being run. That means nothing
; unless the worker has lately lost its own core too, since the chunk's estimate may be wrong.
define internal void @note_pause(ptr %worker, ptr %caller) {
  %tickets = load atomic i64, ptr %caller[Worker.tickets] monotonic, align 8
  %narrow_work = load atomic i32, ptr %caller[Worker.work] monotonic, align 4
  %narrow_team = load atomic i16, ptr %caller[Worker.team] monotonic, align 2
  %work = zext i32 %narrow_work to i64
  %team = zext i16 %narrow_team to i64
  %shifted = lshr i64 %tickets, 24
  %chunks = and i64 %shifted, u0xffffff
  %finished = lshr i64 %tickets, 48
  %unfinished = icmp ult i64 %finished, %chunks
  %all_chunks = mul i64 %chunks, %team
  %if_small = mul i64 %all_chunks, $BRIEF_CHUNK
  %small = icmp ule i64 %work, %if_small
  %now = call i64 @now()
  %shy_until = load i64, ptr %worker[Worker.shy_until]
  %since_shy = sub i64 %now, %shy_until
  %contended = icmp slt i64 %since_shy, $LONGEST_BENCH
  %overdue = and i1 %unfinished, %small
  %stalled = and i1 %overdue, %contended
  %since = select i1 %stalled, i64 %now, i64 $NEVER
  store i64 %since, ptr %worker[Worker.stalled_at]
  ret void
}

; The time since it was called counts as time that it wanted to run.
define internal void @note_waking(ptr %worker) {
  %called_at = load atomic i64, ptr %worker[Worker.called_at] monotonic, align 8
  %seen_at = load i64, ptr %worker[Worker.seen_at]
  %benched_until = load i64, ptr %worker[Worker.benched_until]
  %since = call i64 @llvm.smax.i64(i64 %called_at, i64 %seen_at)
  %free_from = call i64 @llvm.smax.i64(i64 %benched_until, i64 %seen_at)
  %idle = sub i64 %since, %free_from
  %forgiven = icmp sgt i64 %idle, $LONGEST_BENCH
  %debt = load i64, ptr %worker[Worker.debt]
  %left = select i1 %forgiven, i64 0, i64 %debt
  %used = call i64 @thread_time()
  store i64 %left, ptr %worker[Worker.debt]
  store i64 %since, ptr %worker[Worker.seen_at]
  store i64 %since, ptr %worker[Worker.reviewed_at]
  store i64 %used, ptr %worker[Worker.used]
  %stalled_at = load i64, ptr %worker[Worker.stalled_at]
  %stall = sub i64 %since, %stalled_at
  %counted = call i64 @long_absence(i64 %stall)
  %added = mul i64 %counted, $STALL_WEIGHT
  call void @run_up_debt(ptr %worker, i64 %added, i64 0, i64 %since)
  call void @review(ptr %worker)
  ret void
}

; Only a long one counts, since a thread that spins beside it and yields does no harm.
define internal i64 @long_absence(i64 %time) {
  %long = icmp sgt i64 %time, $LONG_ABSENCE
  %capped = call i64 @llvm.smin.i64(i64 %time, i64 $WORST_ABSENCE)
  %counted = select i1 %long, i64 %capped, i64 0
  ret i64 %counted
}

define internal void @review(ptr %worker) {
start:
  %now = call i64 @now()
  %seen_at = load i64, ptr %worker[Worker.seen_at]
  store i64 %now, ptr %worker[Worker.seen_at]
  %reviewed_at = load i64, ptr %worker[Worker.reviewed_at]
  %period = sub i64 %now, %reviewed_at
  %due = icmp sgt i64 %period, $LONG_ABSENCE
  br i1 %due, label %account, label %done
account:
  %used = call i64 @thread_time()
  %used_before = load i64, ptr %worker[Worker.used]
  store i64 %now, ptr %worker[Worker.reviewed_at]
  store i64 %used, ptr %worker[Worker.used]
  %ran = sub i64 %used, %used_before
  %lost = sub i64 %period, %ran
  %gap = sub i64 %now, %seen_at
  %at_once = call i64 @llvm.smin.i64(i64 %lost, i64 %gap)
  %away = call i64 @long_absence(i64 %at_once)
  %added = udiv i64 %away, $ABSENCE_DISCOUNT
  call void @run_up_debt(ptr %worker, i64 %added, i64 %ran, i64 %now)
  br label %done
done:
  ret void
}

define internal void @run_up_debt(ptr %worker, i64 %added, i64 %paid, i64 %now) {
start:
  %old_debt = load i64, ptr %worker[Worker.debt]
  %change = sub i64 %added, %paid
  %sum = add i64 %old_debt, %change
  %debt = call i64 @llvm.smax.i64(i64 %sum, i64 0)
  store i64 %debt, ptr %worker[Worker.debt]
  %was_clear = icmp eq i64 %old_debt, 0
  %old_bench = load i64, ptr %worker[Worker.bench]
  %last_bench = select i1 %was_clear, i64 0, i64 %old_bench
  store i64 %last_bench, ptr %worker[Worker.bench]
  %crowded = icmp sgt i64 %debt, $MOST_DEBT
  br i1 %crowded, label %bench, label %done
bench:
  %longer = shl i64 %last_bench, 2
  %enough = call i64 @llvm.smax.i64(i64 %longer, i64 $SHORTEST_BENCH)
  %length = call i64 @llvm.smin.i64(i64 %enough, i64 $LONGEST_BENCH)
  %until = add i64 %now, %length
  store i64 $DEBT_AFTER_BENCH, ptr %worker[Worker.debt]
  store i64 %length, ptr %worker[Worker.bench]
  store atomic i64 %until, ptr %worker[Worker.benched_until] monotonic, align 8
  br label %done
done:
  ret void
}
