// Package ticket lays orders out as receipts, cup labels and cancellation
// slips. A page is text on a grid, the same whichever printer gets it.
package ticket

import (
	"strings"
	"unicode"
)

// Size is how large a line is printed.
type Size int

// The sizes of a line.
const (
	Normal Size = iota
	Tall
	Large
	Huge
)

// Scale returns how many times wider and taller than Normal the size is.
func (s Size) Scale() (width, height int) {
	switch s {
	case Tall:
		return 1, 2
	case Large:
		return 2, 2
	case Huge:
		return 3, 3
	}
	return 1, 1
}

// Style is how a line looks.
type Style struct {
	Size    Size
	Bold    bool
	Centred bool
}

// Line is one printed line. It fits its page, and its text holds only
// characters that the printer has, and so no control character.
type Line struct {
	Text string
	Style
}

// Page is one receipt, slip or label.
type Page struct {
	Columns int
	Lines   []Line
}

// String draws the page for a terminal. Wide lines are spaced out to the width
// that they have on paper.
func (p Page) String() string {
	var out strings.Builder
	edge := "+" + strings.Repeat("-", p.Columns+2) + "+\n"
	out.WriteString(edge)
	for _, line := range p.Lines {
		scale, _ := line.Size.Scale()
		var text strings.Builder
		for _, r := range line.Text {
			text.WriteString(string(r) + spaces(runeWidth(r)*(scale-1)))
		}
		room, left := p.Columns-Width(text.String()), 0
		if line.Centred {
			left = room / 2
		}
		out.WriteString("| " + spaces(left) + text.String() + spaces(room-left) + " |\n")
	}
	out.WriteString(edge)
	return out.String()
}

// sheet builds a page. All text passes through it, and it cleans all text.
type sheet struct {
	Page
	charset Charset
}

func (s *sheet) columnsAt(size Size) int {
	scale, _ := size.Scale()
	return s.Columns / scale
}

func (s *sheet) largeIfItFits(text string) Size {
	if Width(text) > s.columnsAt(Large) {
		return Tall
	}
	return Large
}

// text adds wrapped text, unless there is none.
func (s *sheet) text(style Style, text string) {
	s.entry(style, "", text, "")
}

// entry adds text that hangs from a lead, such as "2 x ", with a figure at the
// right margin. It adds nothing if there is no text.
func (s *sheet) entry(style Style, lead, text, figure string) {
	lead, figure = s.charset.clean(lead), s.charset.clean(figure)
	columns := s.columnsAt(style.Size)
	rows := wrap(s.charset.clean(text), columns-Width(lead))
	for i, row := range rows {
		if i == 0 {
			rows[i] = lead + row
		} else {
			rows[i] = spaces(Width(lead)) + row
		}
	}
	if figure != "" {
		if len(rows) == 0 || Width(rows[len(rows)-1])+1+Width(figure) > columns {
			rows = append(rows, "")
		}
		last := &rows[len(rows)-1]
		*last += spaces(columns-Width(*last)-Width(figure)) + figure
	}
	for _, row := range rows {
		s.Lines = append(s.Lines, Line{Text: row, Style: style})
	}
}

func (s *sheet) rule(stroke string) {
	s.Lines = append(s.Lines, Line{Text: strings.Repeat(stroke, s.Columns)})
}

// height is the page's height so far, in lines of Normal size.
func (s *sheet) height() int {
	total := 0
	for _, line := range s.Lines {
		_, height := line.Size.Scale()
		total += height
	}
	return total
}

func spaces(n int) string {
	return strings.Repeat(" ", max(n, 0))
}

// wrap breaks text into rows of at most columns.
func wrap(text string, columns int) []string {
	var rows []string
	rest := []rune(strings.Join(strings.Fields(text), " "))
	for len(rest) > 0 {
		end := rowEnd(rest, columns)
		rows = append(rows, strings.TrimSpace(string(rest[:end])))
		rest = rest[end:]
	}
	return rows
}

// rowEnd returns how much of text goes on one row: up to the last place where
// it may break or, in a word longer than the row, all that fits.
func rowEnd(text []rune, columns int) int {
	used, lastBreak, bracketed := 0, 0, false
	for i, r := range text {
		if i > 0 && !bracketed && mayBreak(text[i-1], r) {
			lastBreak = i
		}
		// A bracket that opens late in the row, as around a cup size, stays whole.
		bracketed = unicode.Is(unicode.Ps, r) && used > columns/2 || bracketed && !unicode.Is(unicode.Pe, r)
		if used += runeWidth(r); used <= columns || r == ' ' {
			continue
		}
		if lastBreak > 0 {
			return lastBreak
		}
		return max(i, 1)
	}
	return len(text)
}

// mayBreak allows a break after a space and around Chinese characters, except
// where it would start a row with a comma or end one with an opening bracket.
func mayBreak(before, after rune) bool {
	switch {
	case after == ' ':
		return false
	case before == ' ':
		return true
	case unicode.In(after, unicode.Po, unicode.Pe, unicode.Pf), unicode.In(before, unicode.Ps, unicode.Pi):
		return false
	}
	return isChinese(before) || isChinese(after)
}

// isChinese includes kana and full-width punctuation, but not Latin, Greek or
// Cyrillic letters, which GBK also prints wide.
func isChinese(r rune) bool {
	return r >= '\u2e80'
}
