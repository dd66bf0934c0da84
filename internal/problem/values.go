package problem

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// maxText is the longest text in any field, in characters.
const maxText = 500

// IsID reports whether id is 1 to 64 of A-Za-z0-9_-, and so safe in a subject or a path.
func IsID(id string) bool {
	return len(id) >= 1 && len(id) <= 64 && !strings.ContainsFunc(id, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
	})
}

// CheckID refuses a field that holds no id.
func CheckID(field, id string) error {
	switch {
	case id == "":
		return Invalid(field, "is required")
	case !IsID(id):
		return Invalid(field, "%s is not 1 to 64 of A-Z, a-z, 0-9, _ and -", Quote(id))
	}
	return nil
}

// CheckText refuses a text past maxText.
func CheckText(field, text string) error {
	if len(text) > maxText && utf8.RuneCountInString(text) > maxText {
		return Invalid(field, "is longer than %d characters", maxText)
	}
	return nil
}

// Duration is a length of time that callers write like "90s" or "15m".
type Duration time.Duration

const maxDuration = 366 * 24 * time.Hour

// UnmarshalJSONFrom reads a duration from zero to a year.
func (d *Duration) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	absent := dec.PeekKind() == 'n'
	text, err := String(dec)
	if err != nil || absent {
		return err
	}
	parsed, err := time.ParseDuration(text)
	switch {
	case err != nil:
		return Value(`%s is not a duration like "90s" or "15m"`, Quote(text))
	case parsed < 0 || parsed > maxDuration:
		return Value("%s is not between 0s and a year", Quote(text))
	}
	*d = Duration(parsed)
	return nil
}

// MarshalText writes what UnmarshalJSONFrom reads.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// Time is a moment that callers write in RFC 3339.
type Time time.Time

// UnmarshalJSONFrom reads a time, to the millisecond.
func (t *Time) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	text, err := String(dec)
	if err != nil {
		return err
	}
	parsed, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	if year := parsed.UTC().Year(); err != nil || year < 1971 || year > 9999 {
		return Value(`%s is not an RFC 3339 time like "2027-01-04T12:30:00+08:00"`, Quote(text))
	}
	*t = Time(parsed.UTC().Truncate(time.Millisecond))
	return nil
}

// MarshalText writes what UnmarshalJSONFrom reads.
func (t Time) MarshalText() ([]byte, error) { return time.Time(t).MarshalText() }

// String reads the next value for a type's own unmarshaler: a string's text, or any other value as written.
func String(dec *jsontext.Decoder) (string, error) {
	if dec.PeekKind() == '"' {
		token, err := dec.ReadToken()
		if err != nil {
			return "", err
		}
		return token.String(), nil
	}
	value, err := dec.ReadValue()
	return string(value), err
}
