package alert

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"sort"
	"strings"
	"time"

	"orderhub/alert/channel"
)

const (
	// namedOrders is how many of an incident's newest orders a message names.
	namedOrders = 20
	maxDetail   = 200
	maxName     = 64
	titlePrefix = "Orderhub"
)

// digest writes news as a message.
type digest struct {
	*wording
	zone      *time.Location
	publicURL string
	storeName func(id string) string
}

func (s *Service) digest() digest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return digest{wordingFor(s.config.Language), s.zone, s.config.PublicURL, s.storeName}
}

// fit writes as many of the first items as maxBytes allows, and returns how many that is.
func (d digest) fit(news []item, maxBytes int) (channel.Message, int) {
	count := 1 + sort.Search(len(news)-1, func(i int) bool {
		m := d.write(news[:i+2])
		return len(m.Title)+len(m.Body) > maxBytes
	})
	return d.write(news[:count]), count
}

// write makes a section of each run of items with the same kind and cause.
func (d digest) write(news []item) channel.Message {
	var headings, sections []string
	for len(news) > 0 {
		length := slices.IndexFunc(news, func(it item) bool { return it.kind != news[0].kind || it.Cause != news[0].Cause })
		if length < 0 {
			length = len(news)
		}
		heading := d.heading(news[0])
		sections = append(sections, d.section(heading, news[:length]))
		if length > 1 {
			heading += fmt.Sprintf(" ×%d", length)
		} else if place := d.place(news[0].Incident); place != "" {
			heading += " - " + place
		}
		headings, news = append(headings, heading), news[length:]
	}
	if len(headings) > 2 {
		headings = append(headings[:2], "…")
	}
	return channel.Message{Title: d.title(strings.Join(headings, d.semicolon)), Body: strings.Join(sections, "\n\n")}
}

// withoutOutsideText writes news with no link, store name or detail.
func (d digest) withoutOutsideText(news []item) channel.Message {
	d.publicURL, d.storeName = "", func(string) string { return "" }
	for i := range news {
		news[i].Detail = ""
	}
	return d.write(news)
}

func (d digest) title(text string) string { return titlePrefix + d.colon + text }

func (d digest) heading(it item) string {
	text := d.causes[it.Cause]
	switch it.kind {
	case clearing:
		return text.Cleared
	case update:
		return fmt.Sprintf(d.update, text.Title)
	case reminder:
		return fmt.Sprintf(d.reminder, text.Title)
	}
	return text.Title
}

func (d digest) section(heading string, items []item) string {
	lines := []string{"■ " + heading}
	for _, it := range items {
		lines = append(lines, d.entry(it)...)
	}
	if first := items[0]; first.kind != clearing {
		lines = append(lines, fmt.Sprintf(d.advice, d.causes[first.Cause].Advice))
		if first.Cause == DeadLettered {
			lines = append(lines, d.link("", "/dead-letters")...)
		}
		lines = append(lines, d.link("", "/alerts")...)
	}
	return strings.Join(lines, "\n")
}

func (d digest) entry(it item) []string {
	const indent = "  "
	start := "- "
	if place := d.place(it.Incident); place != "" {
		start += place + d.comma
	}
	if it.kind == clearing {
		return []string{start + fmt.Sprintf(d.between, d.clock(it.OpenedAt), d.clock(it.ClearedAt))}
	}
	lines := []string{start + fmt.Sprintf(d.since, d.clock(it.OpenedAt))}
	switch named := brief(strings.Join(it.Orders, ", "), namedOrders*(maxName+2)); {
	case len(it.Orders) == 0:
	case it.OrderCount == 1:
		lines = append(lines, indent+fmt.Sprintf(d.oneOrder, named))
		lines = append(lines, d.link(indent, "/orders/"+url.PathEscape(named))...)
	case it.OrderCount > len(it.Orders):
		named = fmt.Sprintf(d.more, named, it.OrderCount-len(it.Orders))
		fallthrough
	default:
		lines = append(lines, indent+fmt.Sprintf(d.orders, it.OrderCount, named))
	}
	if it.Detail != "" {
		lines = append(lines, indent+it.Detail)
	}
	return lines
}

// place names a store as people know it, and by the id that they can search for.
func (d digest) place(i Incident) string {
	id := brief(cmp.Or(i.Store, i.Subject), 2*maxName)
	if i.Store != "" {
		if name := brief(d.storeName(i.Store), maxName); name != "" && name != id {
			return name + " (" + id + ")"
		}
	}
	return id
}

func (d digest) clock(t time.Time) string { return t.In(d.zone).Format("2006-01-02 15:04") }

// link is one line, or none without a public URL.
func (d digest) link(indent, path string) []string {
	if d.publicURL == "" {
		return nil
	}
	return []string{indent + d.publicURL + path}
}

// brief keeps someone else's text to one short line, so that it cannot pass for a part of the alert.
func brief(text string, maxRunes int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > maxRunes {
		runes = append(runes[:maxRunes-1], '…')
	}
	return string(runes)
}
