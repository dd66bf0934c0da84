package ticket

// phrase is a ticket's own wording, in each language.
type phrase struct{ en, zh string }

var (
	reprintMark   = phrase{"REPRINT", "补打"}
	reprintHint   = phrase{"Not a new order", "不是新订单，请勿重复制作"}
	duplicateMark = phrase{"POSSIBLE DUPLICATE", "可能重复"}
	duplicateHint = phrase{"Check for an earlier copy", "请先核对是否已出过此单"}
	cancelledMark = phrase{"CANCELLED", "订单已取消"}
	cancelledHint = phrase{"DO NOT MAKE", "请勿制作"}
	neverPrinted  = phrase{"Cancelled before it was printed", "此单在打印前已取消"}
	reasonLead    = phrase{"Reason: ", "原因："}
	noteLead      = phrase{"Note: ", "备注："}
	tableLead     = phrase{"Table ", "桌号 "}
	customerLead  = phrase{"Name:    ", "顾客："}
	phoneLead     = phrase{"Phone:   ", "电话："}
	addressLead   = phrase{"Address: ", "地址："}
	orderLead     = phrase{"Order:   ", "单号："}
	paidLead      = phrase{"Paid:    ", "支付："}
	totalWord     = phrase{"Total", "合计"}
	itemCount     = phrase{"Items: %d", "共 %d 件"}
	shopPhoneLead = phrase{"Tel. ", "门店电话 "}
	listSeparator = phrase{", ", " / "}
	seeReceipt    = phrase{"... MORE ON RECEIPT", "……其余见小票"}
	testMark      = phrase{"TEST PAGE", "测试页"}
	testHint      = phrase{"Not an order", "不是订单，请勿制作"}
	rulerHint     = phrase{"The digits must fill one line exactly.", "下面的数字应正好占满一行。"}
)

var orderTypes = map[string]phrase{
	"pickup":   {"PICKUP", "自取"},
	"dine_in":  {"DINE IN", "堂食"},
	"delivery": {"DELIVERY", "外送"},
}

// progress warns of the statuses in which the kitchen has already begun.
var progress = map[string]phrase{
	"preparing": {"Already being made", "已在制作中"},
	"ready":     {"Already made", "已制作完成"},
	"completed": {"Already collected", "已取餐"},
}

// cancelReasons spell out the hub's own reasons.
var cancelReasons = map[string]phrase{
	"undelivered": {"did not reach the store in time", "未能及时送达门店"},
}

func (l Layout) say(p phrase) string {
	if l.Language == "zh" && l.Charset == GBK {
		return p.zh
	}
	return p.en
}
