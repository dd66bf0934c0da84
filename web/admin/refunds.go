package admin

import (
	"cmp"
	"time"

	"orderhub/internal/party"
	"orderhub/order"
)

type refundRow struct {
	order.Refund
	AppName string
	Frozen  bool
}

func (p *Pages) showRefunds(v *visit) error {
	c, err := p.currentChain(v.ctx)
	if err != nil {
		return err
	}
	status := cmp.Or(v.query("status"), "due")
	list, err := p.Orders.Refunds(v.ctx, v.by(), status, v.page())
	if err != nil {
		return err
	}
	return show(v, v.T("Refunds"), "refunds", struct {
		listing[refundRow]
		Tabs  []tab
		Due   bool
		Chain *chain
		Zone  *time.Location
	}{listOf(v, list, func(r order.Refund) refundRow {
		return refundRow{r, p.nameOf(party.App, r.App), r.Due() && p.Outbox.Parked(r.Order)}
	}), []tab{
		{v.T("Owed"), "/refunds", c.OwedCount, status == "due"},
		{v.T("Paid back"), "/refunds?status=settled", 0, status != "due"},
	}, status == "due", c, p.Parties.Zone()})
}

func (p *Pages) settleForm(v *visit) (*form, error) {
	r, err := p.Orders.Refund(v.ctx, v.id())
	return &form{
		Title: v.T("Mark this refund as paid back?"), Subject: v.Money(r.Currency, r.Amount) + " · " + r.Order,
		Warning: v.T("This moves no money. Do it only once the customer has been paid: the app will no longer find the refund among those owed."),
		Fields: []field{{
			Name: "reference", Label: v.T("Reference"), Hint: v.T("The payment provider’s number for the refund, if there is one."),
		}},
		Submit: v.T("Mark as paid back"), Back: "/refunds",
		do: func() error {
			_, result, err := p.Orders.SettleRefund(v.by(), r.ID, v.value("reference"))
			return v.done(err, "/refunds", v.unlessRepeat(result, v.T("The refund is marked as paid back.")))
		},
	}, err
}
