package yang

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// A number is a value of any integer type, or a decimal64 counted in units of its last digit.
type number struct {
	negative  bool
	magnitude uint64
}

func (n number) compare(other number) int {
	switch {
	case n.negative != other.negative:
		return compareBool(other.negative, n.negative)
	case n.negative:
		return cmp.Compare(other.magnitude, n.magnitude)
	}
	return cmp.Compare(n.magnitude, other.magnitude)
}

// parseNumber reads a sign, digits and a fraction of at most fractionDigits significant digits.
func parseNumber(text string, fractionDigits int) (n number, ok bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		n.negative, text = text[0] == '-', text[1:]
	}
	whole, fraction, hasPoint := strings.Cut(text, ".")
	if whole == "" || hasPoint && (fraction == "" || fractionDigits == 0) {
		return n, false
	}
	if fraction = strings.TrimRight(fraction, "0"); len(fraction) > fractionDigits {
		return n, false
	}
	const zeros = "000000000000000000"
	for _, digits := range [...]string{whole, fraction, zeros[:fractionDigits-len(fraction)]} {
		for i := range len(digits) {
			digit := uint64(digits[i] - '0')
			if digit > 9 || n.magnitude > (math.MaxUint64-digit)/10 {
				return n, false
			}
			n.magnitude = n.magnitude*10 + digit
		}
	}
	n.negative = n.negative && n.magnitude != 0
	return n, true
}

// appendTo writes the canonical form: no plus, no padding, and a decimal with a digit on each side.
func (n number) appendTo(out []byte, fractionDigits int) []byte {
	if n.negative {
		out = append(out, '-')
	}
	unit := uint64(1)
	for range fractionDigits {
		unit *= 10
	}
	out = strconv.AppendUint(out, n.magnitude/unit, 10)
	if fractionDigits == 0 {
		return out
	}
	point := len(out)
	out = strconv.AppendUint(out, unit+n.magnitude%unit, 10) // the unit keeps the fraction's leading zeros
	out[point] = '.'
	for len(out) > point+2 && out[len(out)-1] == '0' {
		out = out[:len(out)-1]
	}
	return out
}

// intervals are what a range or length statement allows, in ascending order.
type intervals []interval

type interval struct{ low, high number }

func signed(bits int) intervals {
	return intervals{{number{true, 1 << (bits - 1)}, number{false, 1<<(bits-1) - 1}}}
}

func unsigned(bits int) intervals {
	return intervals{{high: number{false, math.MaxUint64 >> (64 - bits)}}}
}

func (all intervals) contain(n number) bool {
	for _, one := range all {
		if one.low.compare(n) <= 0 && n.compare(one.high) <= 0 {
			return true
		}
	}
	return false
}

// restrict reads the argument of range or length, in which min and max are those of all.
func (all intervals) restrict(argument string, fractionDigits int) (intervals, bool) {
	bound := func(text string) (number, bool) {
		switch text = strings.TrimSpace(text); text {
		case "min":
			return all[0].low, true
		case "max":
			return all[len(all)-1].high, true
		}
		return parseNumber(text, fractionDigits)
	}
	var restricted intervals
	for part := range strings.SplitSeq(argument, "|") {
		from, to, isSpan := strings.Cut(part, "..")
		if !isSpan {
			to = from
		}
		low, lowOK := bound(from)
		high, highOK := bound(to)
		if !lowOK || !highOK {
			return nil, false
		}
		restricted = append(restricted, interval{low, high})
	}
	return restricted, true
}

func (all intervals) format(fractionDigits int) string {
	var out []byte
	for i, one := range all {
		if i > 0 {
			out = append(out, " | "...)
		}
		out = one.low.appendTo(out, fractionDigits)
		if one.high != one.low {
			out = one.high.appendTo(append(out, ".."...), fractionDigits)
		}
	}
	return string(out)
}

// withoutExponent rewrites a JSON number such as 1.5e3 or 1500.0 as 1500, without a float.
func withoutExponent(text string) string {
	if !strings.ContainsAny(text, ".eE") {
		return text
	}
	mantissa, power, _ := strings.Cut(strings.ToLower(text), "e")
	exponent, err := strconv.Atoi(cmp.Or(power, "0"))
	const reach = 40 // more digits than any type has
	if err != nil || exponent < -reach || exponent > reach {
		return text
	}
	unsigned := strings.TrimPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	padding := strings.Repeat("0", reach)
	digits, point := padding+whole+fraction+padding, reach+len(whole)+exponent
	plain := cmp.Or(strings.TrimLeft(digits[:point], "0"), "0") + strings.TrimRight("."+digits[point:], "0")
	return mantissa[:len(mantissa)-len(unsigned)] + strings.TrimSuffix(plain, ".")
}
