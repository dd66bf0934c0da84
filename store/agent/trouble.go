package agent

import (
	"context"
	"errors"
	"strings"
	"sync"

	"orderhub/store/agent/printer"
)

// computer stands beside the printers as a source of trouble.
const computer role = "computer"

var errCannotSave = errors.New("cannot save orders; its disk may be full")

// trouble is why the shop cannot print, and what the hub has been told of it.
type trouble struct {
	changed signal

	mu     sync.Mutex
	causes map[role]error // nil for a part that works; absent until that is known

	telling sync.Mutex // held over the call, so that reports arrive in order
	told    *string    // nil while it is not known what the hub has
}

// set records a part's state, and reports whether it is news.
func (t *trouble) set(part role, cause error) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	before, known := t.causes[part]
	if known && errors.Is(cause, before) {
		return false
	}
	t.causes[part] = cause
	t.changed.ring()
	return known || cause != nil
}

// problem words the trouble for HQ. All is not well until every station has
// said so: a restart must not clear an alert only to raise it again.
func (t *trouble) problem(language string, stations []*station) (problem string, known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var problems []string
	for _, part := range []role{receipts, labels, computer} {
		if cause := t.causes[part]; cause != nil {
			problems = append(problems, describe(part, cause, language))
		}
	}
	for _, s := range stations {
		if _, heard := t.causes[s.role]; !heard && len(problems) == 0 {
			return "", false
		}
	}
	return strings.Join(problems, "; "), true
}

// reportTrouble raises, changes or clears HQ's alert.
func (a *agent) reportTrouble(ctx context.Context) error {
	t, s := &a.trouble, a.shop.Load()
	if s == nil {
		return nil
	}
	t.telling.Lock()
	defer t.telling.Unlock()
	problem, known := t.problem(s.Language, a.stations)
	if !known || t.told != nil && *t.told == problem {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	t.told = nil
	if err := a.hub.Trouble(ctx, s.ID, problem); err != nil {
		return err
	}
	t.told = &problem
	return nil
}

var partNames = map[role]struct{ en, zh string }{
	receipts: {"Receipt printer", "小票打印机"},
	labels:   {"Label printer", "标签打印机"},
	computer: {"Print agent", "打印程序"},
}

var causesInChinese = map[error]string{
	printer.Unreachable:  "无法连接",
	printer.Disconnected: "连接中断",
	printer.Silent:       "没有响应",
	printer.Unconfirmed:  "未确认打印结果",
	printer.PaperOut:     "缺纸",
	printer.CoverOpen:    "机盖未关",
	printer.Jammed:       "卡纸",
	printer.RibbonOut:    "碳带用尽",
	printer.Paused:       "已暂停",
	printer.Stopped:      "脱机或故障",
	errCannotSave:        "无法保存订单，磁盘可能已满",
}

func describe(part role, cause error, language string) string {
	if language == "zh" {
		return partNames[part].zh + "：" + causesInChinese[cause]
	}
	return partNames[part].en + ": " + cause.Error()
}
