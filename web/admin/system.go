package admin

import (
	"cmp"
	"os"
	"slices"
	"time"

	"orderhub/internal/outbox"
	"orderhub/web/admin/words"
)

const queuesShown = 50

type systemPage struct {
	*health
	Started      time.Time
	Zone         *time.Location
	Currency     string
	DatabaseSize int64
	DiskUsed     int64
	Advice       []string
	Waiting      []queueRow
	More         int
}

type queueRow struct {
	outbox.Backlog
	Name, LastError string
}

func (p *Pages) showSystem(v *visit) error {
	h, err := p.currentHealth(v.ctx)
	if err != nil {
		return err
	}
	page := systemPage{health: h, Started: p.started, Zone: p.Parties.Zone(), Currency: p.Config.Currency}
	page.DiskUsed = h.Backup.Disk.Total - h.Backup.Disk.Free
	for _, suffix := range []string{"", "-wal"} {
		if file, err := os.Stat(p.DB.Path() + suffix); err == nil {
			page.DatabaseSize += file.Size()
		}
	}
	for _, warning := range h.Warnings {
		page.Advice = append(page.Advice, v.T(words.Phrase(warning)))
	}
	backlogs := slices.DeleteFunc(p.Alerts.Backlogs(), func(b outbox.Backlog) bool { return b.Depth == 0 })
	slices.SortStableFunc(backlogs, func(a, b outbox.Backlog) int { return cmp.Compare(b.Depth, a.Depth) })
	for _, b := range backlogs[:min(len(backlogs), queuesShown)] {
		page.Waiting = append(page.Waiting, queueRow{b, v.queueName(b.Queue), p.lastError(b.Queue)})
	}
	page.More = len(backlogs) - len(page.Waiting)
	return show(v, v.T("System"), "system", page)
}
