// Package words is the status page's English and Chinese. The code and the
// templates hold the English, which is also the key to the Chinese in zh.yaml.
package words

import (
	"cmp"
	_ "embed"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/bojanz/currency"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"orderhub/order"
)

// Language is "en" or "zh".
type Language string

// The languages.
const (
	English Language = "en"
	Chinese Language = "zh"
)

// Phrase is English text that has a translation. It may be a fmt format.
type Phrase string

//go:embed zh.yaml
var chineseFile []byte

var chinese = sync.OnceValue(func() (phrases map[Phrase]Phrase) {
	if err := yaml.Unmarshal(chineseFile, &phrases); err != nil {
		panic(err) // the file is part of the program
	}
	return phrases
})

// Choose picks the first language of an Accept-Language header that the pages have.
func Choose(header string) Language {
	tags, _, _ := language.ParseAcceptLanguage(header[:min(len(header), 256)]) // a broken one names none
	for _, tag := range tags {
		if base, _ := tag.Base(); base.String() == string(English) || base.String() == string(Chinese) {
			return Language(base.String())
		}
	}
	return English
}

// Tag is the language as HTML names it.
func (l Language) Tag() string {
	if l == Chinese {
		return "zh-CN"
	}
	return string(l)
}

// T translates a phrase and fills it in.
func (l Language) T(phrase Phrase, args ...any) string {
	if l == Chinese {
		phrase = cmp.Or(chinese()[phrase], phrase)
	}
	if len(args) == 0 {
		return string(phrase)
	}
	return fmt.Sprintf(string(phrase), args...)
}

// N is T for a phrase whose first value is a count. Chinese has only the form for many.
func (l Language) N(count int, one, many Phrase, args ...any) string {
	if count == 1 && l == English {
		many = one
	}
	return l.T(many, append([]any{count}, args...)...)
}

// Clock writes a moment on a zone's clock, with as much of its date as differs from today's.
func (l Language) Clock(t time.Time, zone *time.Location) string {
	t, now := t.In(zone), time.Now().In(zone)
	switch {
	case order.DateOf(t) == order.DateOf(now):
		return t.Format(time.TimeOnly)
	case t.Year() == now.Year():
		return t.Format(l.T("2 Jan, 15:04:05"))
	}
	return t.Format(l.T("2 Jan 2006, 15:04"))
}

// Span writes a length of time in its one or two largest units.
func (l Language) Span(d time.Duration) string {
	seconds := int(max(0, d) / time.Second)
	minutes, hours := seconds/60, seconds/3600
	switch {
	case seconds < 60:
		return l.T("%d s", seconds)
	case minutes < 10 && seconds%60 > 0:
		return l.T("%d min %d s", minutes, seconds%60)
	case minutes < 60:
		return l.T("%d min", minutes)
	case hours < 48 && minutes%60 > 0:
		return l.T("%d h %d min", hours, minutes%60)
	case hours < 48:
		return l.T("%d h", hours)
	}
	return l.T("%d days", hours/24)
}

// Ago says how long ago something was.
func (l Language) Ago(t time.Time) string {
	switch since := time.Since(t); {
	case t.IsZero():
		return l.T("never")
	case since < 5*time.Second:
		return l.T("just now")
	case since < time.Minute:
		return l.T("%s ago", l.Span(since))
	default:
		return l.T("%s ago", l.Span(since.Truncate(time.Minute)))
	}
}

// Count writes a number with its thousands set apart, which both languages do alike.
func Count(n int) string { return message.NewPrinter(language.English).Sprint(n) }

// Money writes an amount with its currency's sign.
func (l Language) Money(c order.Currency, a order.Amount) string {
	amount, err := currency.NewAmount(c.Format(a), c.Code)
	if err != nil {
		return c.Format(a)
	}
	// A chain has one currency, so the yuan's sign need not be told from the yen's.
	return strings.Replace(currency.NewFormatter(currency.NewLocale(string(l))).Format(amount), "CN¥", "¥", 1)
}
