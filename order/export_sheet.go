package order

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"io"
	"regexp"
	"strings"
	"time"
	"unicode"
)

const (
	// Without it Excel reads the file in the system's code page.
	byteOrderMark = "\ufeff"

	incompleteLine = "INCOMPLETE: this report broke off here. Download it again."
	sheetBuffer    = 32 << 10
)

// sheet writes CSV for a spreadsheet, and keeps the first error.
type sheet struct {
	buffer *bufio.Writer
	csv    *csv.Writer
	to     io.Writer
	begun  bool
	err    error
}

func newSheet(w io.Writer) *sheet {
	s := &sheet{to: w}
	s.buffer = bufio.NewWriterSize(s, sheetBuffer)
	s.csv = csv.NewWriter(s.buffer)
	s.csv.UseCRLF = true
	return s
}

func (s *sheet) Write(p []byte) (int, error) {
	s.begun = true
	return s.to.Write(p)
}

func (s *sheet) header(names string) { s.row(strings.Fields(byteOrderMark + names)) }

func (s *sheet) row(cells []string) { s.err = cmp.Or(s.err, s.csv.Write(cells)) }

// finish marks a broken file in the file itself, because not every proxy passes a broken connection on.
func (s *sheet) finish(failure error) error {
	if failure != nil {
		if !s.begun {
			return failure
		}
		s.row([]string{incompleteLine})
	}
	s.csv.Flush()
	return cmp.Or(failure, s.err, s.csv.Error())
}

var (
	// Where the comma is the decimal sign, Excel starts a cell at each semicolon.
	formulaStart = regexp.MustCompile(`(^|;)([\pZ\p{Cf}"]*[-=+@－＝＋＠])`)
	// What Excel would take for a number, a date or a truth value, and then round or rewrite.
	valueStart = regexp.MustCompile(`^(?i:\PL*\p{Nd}|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\PL*\d|(true|false)$)`)
)

// textCell makes a user's text stay text in a spreadsheet.
func textCell(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
	if strings.ContainsAny(text, "-=+@－＝＋＠") {
		text = formulaStart.ReplaceAllString(text, "$1'$2")
	}
	if valueStart.MatchString(text) {
		return text + "\t"
	}
	return text
}

func timeCell(t time.Time, zone *time.Location) string {
	if t.IsZero() {
		return ""
	}
	return t.In(zone).Format(time.DateTime)
}
