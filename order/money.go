package order

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/bojanz/currency"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"orderhub/internal/problem"
)

// Amount is money in a currency's minor unit.
type Amount int64

// Currency is the one that a chain trades in.
type Currency struct {
	Code   string
	Digits int
}

// lookupCurrency finds a currency by its ISO 4217 code.
func lookupCurrency(code string) (Currency, error) {
	digits, ok := currency.GetDigits(code)
	if !ok {
		return Currency{}, fmt.Errorf("%q is not an ISO 4217 currency", code)
	}
	return Currency{Code: code, Digits: int(digits)}, nil
}

// Number is an amount in major units as a caller wrote it, in a JSON string or number.
type Number string

// UnmarshalJSONFrom keeps the digits as text, so that no float touches them.
func (n *Number) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	kind := dec.PeekKind()
	text, err := problem.String(dec)
	switch {
	case err != nil || kind == 'n':
		return err
	case kind != '"' && kind != '0' || text == "":
		return problem.Value(`must be an amount like "18.00"`)
	}
	*n = Number(text)
	return nil
}

const wholeDigits = 12

var withExponent = regexp.MustCompile(`^-?[0-9.]+[eE][-+]?[0-9]+$`)

// Parse reads the amount in a field exactly, or refuses it.
func (c Currency) Parse(field string, n Number) (Amount, error) {
	unsigned, negative := strings.CutPrefix(string(n), "-")
	whole, fraction, pointed := strings.Cut(unsigned, ".")
	switch {
	case n == "":
		return 0, problem.Invalid(field, "is required")
	case isDigits(whole) && (!pointed || isDigits(fraction)):
	case withExponent.MatchString(string(n)):
		return 0, problem.Invalid(field, "%.40s has an exponent; write the amount out", n)
	default:
		return 0, problem.Invalid(field, `%s is not an amount like "18.00"`, problem.Quote(string(n)))
	}
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	if len(whole) > wholeDigits {
		return 0, problem.Invalid(field, "%.40s is too large; an amount is below 10^%d", n, wholeDigits)
	}
	if len(fraction) > c.Digits {
		return 0, problem.Invalid(field, "%.40s has more than %d decimal places", n, c.Digits)
	}
	minor, err := strconv.ParseInt("0"+whole+fraction+strings.Repeat("0", c.Digits-len(fraction)), 10, 64)
	if negative {
		minor = -minor
	}
	return Amount(minor), err
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// Format writes an amount in major units, with all the currency's digits.
func (c Currency) Format(a Amount) string {
	digits, negative := strings.CutPrefix(strconv.FormatInt(int64(a), 10), "-")
	if c.Digits > 0 {
		digits = strings.Repeat("0", max(0, c.Digits+1-len(digits))) + digits
		digits = digits[:len(digits)-c.Digits] + "." + digits[len(digits)-c.Digits:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}

// exact is for sums of products, which can outgrow an Amount.
func (c Currency) exact(a Amount) decimal.Decimal { return decimal.New(int64(a), int32(-c.Digits)) }
