; Unsigned 128-bit division, for which LLVM would call a C library that the process may not have.

; The quotient, for a divisor that is not 0.
define i128 @divide_wide(i128 %dividend, i128 %divisor) {
start:
  %narrow = icmp ult i128 %divisor, 18446744073709551616
  %quick = and i1 %narrow, $HAS_WIDE_DIVIDE
  br i1 %quick, label %upper_word, label %bit
upper_word:
  %d = trunc i128 %divisor to i64
  %low = trunc i128 %dividend to i64
  %shifted = lshr i128 %dividend, 64
  %high = trunc i128 %shifted to i64
  %fits = icmp ult i64 %high, %d
  br i1 %fits, label %lower_word, label %reduce
reduce:
  %high_quotient = udiv i64 %high, %d
  %high_remainder = urem i64 %high, %d
  br label %lower_word
lower_word:
  %upper = phi i64 [0, %upper_word], [%high_quotient, %reduce]
  %carried = phi i64 [%high, %upper_word], [%high_remainder, %reduce]
  %both = $WIDE_DIVIDE
  %lower = extractvalue {i64, i64} %both, 0
  %wide_upper = zext i64 %upper to i128
  %wide_lower = zext i64 %lower to i128
  %placed = shl i128 %wide_upper, 64
  %joined = or i128 %placed, %wide_lower
  ret i128 %joined
; Long division. The quotient's bits enter `bits` from below as the dividend's leave from above.
bit:
  %left = phi i64 [128, %start], [%fewer, %bit]
  %bits = phi i128 [%dividend, %start], [%next_bits, %bit]
  %rest = phi i128 [0, %start], [%next_rest, %bit]
  %top = lshr i128 %bits, 127
  %doubled = shl i128 %rest, 1
  %trial = or i128 %doubled, %top
  %goes = icmp uge i128 %trial, %divisor
  %reduced = sub i128 %trial, %divisor
  %next_rest = select i1 %goes, i128 %reduced, i128 %trial
  %moved = shl i128 %bits, 1
  %digit = zext i1 %goes to i128
  %next_bits = or i128 %moved, %digit
  %fewer = sub i64 %left, 1
  %more = icmp ne i64 %fewer, 0
  br i1 %more, label %bit, label %done
done:
  ret i128 %next_bits
}
