package ticket

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/unicode/norm"
)

// Charset is the set of characters that a printer has.
type Charset string

// The character sets of printers with and without a Chinese font.
const (
	GBK   Charset = "gbk"
	ASCII Charset = "ascii"
)

// Encode returns a Line's text as a printer takes it. ASCII is part of GBK, so
// this serves both.
func Encode(text string) ([]byte, error) {
	return simplifiedchinese.GBK.NewEncoder().Bytes([]byte(text))
}

// Width returns the columns that a Line's text takes at Normal size.
func Width(text string) int {
	total := 0
	for _, r := range text {
		total += runeWidth(r)
	}
	return total
}

// runeWidth follows the printer, not Unicode: every two-byte character takes
// two columns, é and × included.
func runeWidth(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	return 2
}

func (c Charset) has(r rune) bool {
	if r < utf8.RuneSelf {
		return true
	}
	// GBK's accented letters are there for pinyin, and would stand twice as
	// wide as the rest of a word.
	if c != GBK || unicode.Is(unicode.Latin, r) {
		return false
	}
	code, err := Encode(string(r))
	return err == nil && len(code) == 2
}

// standIns replace the common characters that Unicode does not decompose.
var standIns = map[rune]string{
	'€': "EUR", '£': "GBP", '•': "*", '·': ".", '×': "x", '⁄': "/", '−': "-", '–': "-", '—': "-",
	'‘': "'", '’': "'", '“': `"`, '”': `"`, '«': `"`, '»': `"`, '。': ".", '、': ",",
	'ß': "ss", 'æ': "ae", 'Æ': "AE", 'œ': "oe", 'Œ': "OE", 'ø': "o", 'Ø': "O",
	'đ': "d", 'Đ': "D", 'ł': "l", 'Ł': "L", 'ı': "i",
}

// clean returns text with only characters that the printer has. Printer
// languages have no escaping, so this is what keeps a customer's note from
// cutting the paper or opening the drawer.
func (c Charset) clean(text string) string {
	return c.substituteAll(norm.NFC.String(text))
}

func (c Charset) substituteAll(text string) string {
	var out strings.Builder
	for _, r := range text {
		out.WriteString(c.substitute(r))
	}
	return out.String()
}

func (c Charset) substitute(r rune) string {
	switch {
	case unicode.IsSpace(r), unicode.IsControl(r):
		return " "
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return ""
	case r == '’': // phones type it as the apostrophe, and GBK's is wide
		return "'"
	case r == '¥' && c == GBK:
		return "￥"
	case c.has(r):
		return string(r)
	}
	if standIn, ok := standIns[r]; ok {
		return standIn
	}
	if parts := norm.NFKD.String(string(r)); parts != string(r) {
		if plain := c.substituteAll(parts); !strings.Contains(plain, "?") {
			return plain
		}
	}
	return "?"
}
