package admin

import (
	"orderhub/internal/problem"
)

// frozenShown is enough to work through: each release makes room for the next.
const frozenShown = 100

func (p *Pages) showFrozen(v *visit) error {
	ids, total, err := p.Orders.Frozen(v.ctx, frozenShown)
	if err != nil {
		return err
	}
	page := struct {
		Orders []orderRow
		// Unplaced have only a payment or a message.
		Unplaced []string
		More     int
	}{More: total - len(ids)}
	for _, id := range ids {
		switch o, err := p.Orders.Get(v.ctx, v.by(), id); {
		case err == nil:
			page.Orders = append(page.Orders, v.orderRow(o))
		case problem.From(err) != nil:
			page.Unplaced = append(page.Unplaced, id)
		default:
			return err
		}
	}
	return show(v, v.T("Frozen orders"), "frozen", page)
}

func (v *visit) releaseWith(title, submit string, release func() (int, error)) *form {
	return &form{
		Title: title, Submit: submit, Back: "/frozen",
		Text:    v.T("Deadlines run again, and waiting events and refunds go out."),
		Warning: v.T("First bring each order up to date: one that was made since the backup could be sent to its store again."),
		do: func() error {
			released, err := release()
			return v.done(err, "/frozen", v.N(released, "%d order is released.", "%d orders are released."))
		},
	}
}

func (p *Pages) releaseForm(v *visit) (*form, error) {
	f := v.releaseWith(v.T("Release this order?"), v.T("Release"), func() (int, error) {
		return p.Backups.Release(v.ctx, v.by(), []string{v.id()})
	})
	f.Subject = v.id()
	return f, problem.CheckID("order", v.id())
}

func (p *Pages) releaseAllForm(v *visit) (*form, error) {
	return v.releaseWith(v.T("Release all frozen orders?"), v.T("Release all"), func() (int, error) {
		return p.Backups.ReleaseAll(v.ctx, v.by())
	}), nil
}
