; How a worker finds out that other programs want its core. Sharing a short job then wastes more than it gains.
;
; A worker that is kept from running for more than a quarter of the time runs up a debt, and goes on the bench, where
; only long jobs wake it. Each time that this happens again before the debt is paid off, it stays there longer.

declare i64 @thread_time()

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
  call void @review(ptr %worker)
  ret void
}

; Only a long absence counts, since a thread that spins beside it and yields, as OpenBLAS's do, does no harm.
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
  %was_away = icmp sgt i64 %at_once, $LONG_ABSENCE
  %counted = call i64 @llvm.smin.i64(i64 %at_once, i64 $WORST_ABSENCE)
  %away = select i1 %was_away, i64 %counted, i64 0
  %added = mul i64 %away, 3
  %old_debt = load i64, ptr %worker[Worker.debt]
  %change = sub i64 %added, %ran
  %sum = add i64 %old_debt, %change
  %owed = call i64 @llvm.smax.i64(i64 %sum, i64 0)
  %debt = call i64 @llvm.smin.i64(i64 %owed, i64 $MOST_DEBT)
  store i64 %debt, ptr %worker[Worker.debt]
  %was_clear = icmp eq i64 %old_debt, 0
  %old_bench = load i64, ptr %worker[Worker.bench]
  %last_bench = select i1 %was_clear, i64 0, i64 %old_bench
  store i64 %last_bench, ptr %worker[Worker.bench]
  %too_much = icmp eq i64 %debt, $MOST_DEBT
  %crowded = and i1 %was_away, %too_much
  br i1 %crowded, label %bench, label %done
bench:
  %longer = shl i64 %last_bench, 2
  %enough = call i64 @llvm.smax.i64(i64 %longer, i64 $SHORTEST_BENCH)
  %length = call i64 @llvm.smin.i64(i64 %enough, i64 $LONGEST_BENCH)
  %until = add i64 %now, %length
  store i64 %length, ptr %worker[Worker.bench]
  store atomic i64 %until, ptr %worker[Worker.benched_until] monotonic, align 8
  br label %done
done:
  ret void
}
