// Package phone hides customers' phone numbers from those who need only tell them apart.
package phone

import (
	"slices"
	"unicode"
)

const shown = 4

// Mask puts cover in place of all but a number's last four digits, which are what
// people search by. Where that would be the whole number, it leaves none.
func Mask(number, cover string) string {
	digits := slices.DeleteFunc([]rune(number), func(r rune) bool { return !unicode.IsDigit(r) })
	switch {
	case number == "":
		return ""
	case len(digits) <= shown:
		return cover
	}
	return cover + string(digits[len(digits)-shown:])
}
