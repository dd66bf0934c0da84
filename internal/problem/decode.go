package problem

import (
	"bytes"
	"errors"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxBody is the largest request body or queue message, in bytes.
const MaxBody = 256 << 10

// TooLarge refuses a body of more than MaxBody bytes.
func TooLarge() *Problem {
	return New(http.StatusRequestEntityTooLarge, "too_large", "the body is larger than %d KiB", MaxBody>>10)
}

// Decode reads a caller's JSON into v. An empty body is an object with no members.
func Decode[T any](body []byte, v *T) error {
	if len(body) > MaxBody {
		return TooLarge()
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if len(body) == 0 {
		return nil
	}
	err := json.Unmarshal(body, v, json.RejectUnknownMembers(true))
	if err == nil {
		return nil
	}
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if ok {
		// Reading stopped at a wrong value, but broken JSON further on comes first.
		if err = json.Unmarshal(body, new(jsontext.Value)); err == nil {
			return wrongValue(wrong)
		}
	}
	why := quotedEscape.ReplaceAllString(strings.TrimPrefix(err.Error(), "jsontext: "), "$1 in string")
	return New(http.StatusBadRequest, "malformed", "the body is not valid JSON: %.200s", why)
}

// The parser quotes the text after a broken escape. That may be a customer's name, and details are logged.
var quotedEscape = regexp.MustCompile(`(?s)(escape sequence|surrogate pair) .* in string`)

func wrongValue(wrong *json.SemanticError) *Problem {
	field := fieldName(wrong.JSONPointer)
	if errors.Is(wrong.Err, json.ErrUnknownName) {
		return Invalid(field, "unknown field")
	}
	if own := From(wrong.Err); own != nil {
		return Invalid(field, "%s", own.Detail)
	}
	want := "an object"
	if wrong.GoType != nil {
		switch wrong.GoType.Kind() {
		case reflect.String:
			want = "a string"
		case reflect.Bool:
			want = "true or false"
		case reflect.Int, reflect.Int64:
			want = "a whole number"
		case reflect.Slice:
			want = "an array"
		}
	}
	return Invalid(field, "must be %s", want)
}

// Value is for a type's own unmarshaler to say what is wrong. Decode adds the field.
func Value(format string, args ...any) error {
	return New(http.StatusUnprocessableEntity, "invalid", format, args...)
}

// fieldName writes /items/1/name as items[1].name.
func fieldName(pointer jsontext.Pointer) string {
	var name strings.Builder
	for token := range pointer.Tokens() {
		if len(token) > 70 {
			token = Quote(token)
		}
		if _, err := strconv.Atoi(token); err == nil && name.Len() > 0 {
			name.WriteString("[" + token + "]")
			continue
		}
		if name.Len() > 0 {
			name.WriteByte('.')
		}
		name.WriteString(token)
	}
	if name.Len() == 0 {
		return "body"
	}
	return name.String()
}
