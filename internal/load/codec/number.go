package codec

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Marks is a set of ways in which numbers are punctuated. Those that a table's plain cases show
// settle its doubtful ones, such as 1,250.
type Marks uint8

const (
	decimalPoint Marks = 1 << iota
	decimalComma
	thousandsPoint
	thousandsComma
	// Semicolons marks a table whose cells are divided by them. Spreadsheets save that where the
	// comma is the decimal mark, so a point is not taken for one without evidence.
	Semicolons
)

// MarksOf returns what a cell shows for certain. That is nothing unless it is a number.
func MarksOf(cell string) Marks {
	if cell == "" || cell[0] > '9' || strings.IndexByte(cell, '.') < 0 && strings.IndexByte(cell, ',') < 0 {
		return 0
	}
	scanned, _ := scanNumber(cell)
	return scanned.marks
}

// IsNumber reports whether a cell is a number, however it is punctuated.
func IsNumber(cell string) bool {
	_, ok := scanNumber(cell)
	return ok
}

// number is a decimal number, taken apart. whole and fraction are digits.
type number struct {
	negative        bool
	whole, fraction string
	exponent        int
	marks           Marks
	// doubt is the mark before the fraction, if that may as well stand between thousands.
	doubt byte
}

// scanOrdinary reads a number of up to 15 digits, with at most a minus and one mark, that can mean
// only one thing. Its value is digits divided by ten to the power of decimals.
func scanOrdinary(text string) (digits int64, decimals int, ok bool) {
	const maxDigits = 15
	unsigned, negative := strings.CutPrefix(text, "-")
	if unsigned == "" || len(unsigned) > maxDigits {
		return 0, 0, false
	}
	for index := range len(unsigned) {
		switch char := unsigned[index]; {
		case char >= '0' && char <= '9':
			digits = 10*digits + int64(char-'0')
		case (char == '.' || char == ',') && decimals == 0 && index+1 < len(unsigned):
			decimals = len(unsigned) - index - 1
		default:
			return 0, 0, false
		}
	}
	if negative {
		digits = -digits
	}
	return digits, decimals, (decimals != 3 || unsigned[0] == '0') && (digits != 0 || !negative)
}

// maxExponent is past the range of every Go number, and bounds the zeros that an exponent adds.
const maxExponent = 400

func scanNumber(text string) (n number, ok bool) {
	for _, sign := range [...]string{"-", "+", "\u2212"} {
		if rest, signed := strings.CutPrefix(text, sign); signed {
			text = rest
			n.negative = sign != "+"
			break
		}
	}
	if rest, percent := strings.CutSuffix(text, "%"); percent {
		text = strings.TrimSpace(rest)
		n.exponent = -2
	}
	mark, power := -1, -1
	for index := 0; index < len(text) && power < 0; index++ {
		switch text[index] {
		case '.', ',':
			mark = index
		case 'e', 'E':
			power = index
		}
	}
	if power >= 0 {
		exponent, err := strconv.Atoi(text[power+1:])
		if err != nil || exponent < -maxExponent || exponent > maxExponent {
			return number{}, false
		}
		text = text[:power]
		n.exponent += exponent
	}
	n.whole = text
	// A mark that occurs twice stands between thousands.
	if mark >= 0 && strings.IndexByte(text, text[mark]) == mark {
		n.whole, n.fraction = text[:mark], text[mark+1:]
		if len(n.fraction) == 3 && mark >= 1 && mark <= 3 && text[0] != '0' && power < 0 {
			n.doubt = text[mark]
		} else {
			n.marks = markAs(text[mark], decimalPoint, decimalComma)
		}
	}
	if !isDigits(n.whole) && !n.ungroup() || !isDigits(n.fraction) || n.whole == "" && n.fraction == "" {
		return number{}, false
	}
	return n, true
}

func markAs(mark byte, point, comma Marks) Marks {
	switch mark {
	case '.':
		return point
	case ',':
		return comma
	}
	return 0
}

func isDigits(text string) bool {
	for index := range len(text) {
		if text[index] < '0' || text[index] > '9' {
			return false
		}
	}
	return true
}

var groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}([.,'’ \x{a0}\x{202f}\x{2009}])(?:\d{3}[^\d])*\d{3}$`)

// ungroup drops the marks between thousands, and reports whether they were well placed.
func (n *number) ungroup() bool {
	match := groupedDigits.FindStringSubmatch(n.whole)
	if match == nil {
		return false
	}
	n.whole = strings.ReplaceAll(n.whole, match[1], "")
	n.marks |= markAs(match[1][0], thousandsPoint, thousandsComma)
	return isDigits(n.whole)
}

// settle decides what a doubtful mark is by the marks of the table's other numbers.
func (n *number) settle(marks func() Marks, wantWhole bool) error {
	if n.doubt == 0 {
		return nil
	}
	seen := marks()
	asDecimal := seen&markAs(n.doubt, decimalPoint, decimalComma) != 0
	otherIsDecimal := seen&markAs(n.doubt, decimalComma, decimalPoint) != 0
	asThousands := seen&markAs(n.doubt, thousandsPoint, thousandsComma) != 0 || otherIsDecimal && wantWhole
	ordinary := n.doubt == '.' && !wantWhole && seen&(Semicolons|decimalComma) == 0
	switch {
	case asThousands && !asDecimal:
		n.whole, n.fraction = n.whole+n.fraction, ""
	case !asThousands && (asDecimal || ordinary):
	default:
		return fmt.Errorf("%[1]s%[2]c%[3]s is ambiguous: write %[1]s%[3]s, or %[1]s%[2]c%[3]s0 if it has a fraction", n.whole, n.doubt, n.fraction)
	}
	return nil
}

// integer returns the number as a JSON integer, unless it has a fraction. No digit is rounded.
func (n *number) integer() (text string, ok bool) {
	digits := strings.TrimRight(n.whole+n.fraction, "0")
	zeros := len(n.whole) + n.exponent - len(digits)
	digits = strings.TrimLeft(digits, "0")
	if digits == "" {
		return "0", true
	}
	if zeros < 0 {
		return "", false
	}
	return n.sign() + digits + strings.Repeat("0", zeros), true
}

func (n *number) float(bits int) (float64, error) {
	return strconv.ParseFloat(n.sign()+n.whole+"."+n.fraction+"e"+strconv.Itoa(n.exponent), bits)
}

func (n *number) sign() string {
	if n.negative {
		return "-"
	}
	return ""
}
