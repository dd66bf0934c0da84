package alert

// Text is what people are told of a cause.
type Text struct {
	Title  string
	Advice string
	// Cleared is the title once it is over. A cause that has Happened has none.
	Cleared string
}

// Text returns the cause's wording in "en" or "zh".
func (c Cause) Text(language string) Text { return wordingFor(language).causes[c] }

// wording is all that an alert says in one language. Its phrases are fmt formats.
type wording struct {
	causes map[Cause]Text

	colon, comma, semicolon string
	update, reminder        string
	advice                  string
	since, between          string
	oneOrder, orders, more  string
	backlog, oldestOrder    string
	testTitle, testBody     string
}

func wordingFor(language string) *wording {
	if language == "zh" {
		return &chinese
	}
	return &english
}

var english = wording{
	colon: ": ", comma: ", ", semicolon: "; ",
	update: "%s (update)", reminder: "%s (not yet acknowledged)",
	advice: "What to do: %s",
	since:  "since %s", between: "%s to %s",
	oneOrder: "Order %s", orders: "%d orders: %s", more: "%s and %d earlier",
	backlog: "%d messages waiting", oldestOrder: "%s, the oldest for order %s",
	testTitle: "Test alert", testBody: "Alerts reach you here. There is nothing to do.",
	causes: map[Cause]Text{
		DatabaseFailing: {
			"The database cannot be written",
			"No orders are being taken or sent. Free some space on the hub's disk, or check the disk. The hub goes on by itself, with no restart.",
			"The database can be written again",
		},
		Restored: {
			"Orders are frozen after a restore",
			"They may have been paid, made or refunded since the backup. Check them with the stores and the payment provider, then release them.",
			"All restored orders are released",
		},
		StoreOffline: {
			"Store offline",
			"Call the store: check its power, its network and its till or screen, and read it the waiting orders. They are sent as soon as it is back.",
			"Store back online",
		},
		StoreTrouble: {
			"A store reports a fault",
			"Call the store and have the fault put right. Its orders may not be reaching the kitchen.",
			"Store fault resolved",
		},
		Undelivered: {
			"Paid orders cancelled: they never reached the store",
			"Tell the customers, and see that the app pays the refunds. Then acknowledge this alert.",
			"",
		},
		DeadLettered: {
			"Dead letters: messages were given up",
			"Read each one's last error and put the cause right. Then replay it, or dismiss it if it is no longer needed.",
			"Dead letters resolved",
		},
		Unaccepted: {
			"Paid orders not accepted",
			"Customers are waiting. Call the store to accept the orders, or cancel them so that they are refunded.",
			"Unaccepted orders resolved",
		},
		MadeAfterCancel: {
			"A store worked on cancelled orders",
			"The customers are owed their money back. Ask the store whether the orders were handed over. Then acknowledge this alert.",
			"",
		},
		PaymentReturned: {
			"Payments must be given back",
			"They came too late, twice, or with the wrong amount. See that the app pays the refunds. Then acknowledge this alert.",
			"",
		},
		CheckFailed: {
			"Orders cancelled: the app could not say whether they were paid",
			"Check the app's payment check. Look the orders up at the payment provider, and have the app send any payment, so that it is refunded. Then acknowledge this alert.",
			"",
		},
		RefundOverdue: {
			"Refunds overdue",
			"Customers have waited over an hour for their money. Check the app's refund job, or pay them back by hand and mark the refunds as settled.",
			"Overdue refunds settled",
		},
		Stuck: {
			"Orders never finished",
			"Ask the store what became of them, then complete or cancel each one.",
			"Unfinished orders resolved",
		},
		IntakeDown: {
			"The queue entrance is down",
			"Orders sent through NATS are not being read. Check the NATS servers, the network and the hub's log.",
			"The queue entrance is back",
		},
		IntakeGap: {
			"Queued messages were lost or rewound",
			"Compare the apps' orders and payments of that time with the hub's, and have the apps send what is missing. Then acknowledge this alert.",
			"",
		},
		Backlog: {
			"Messages are piling up",
			"The receiver is slow or failing. Look up this queue on the status page, and check the till or app behind it.",
			"Backlog cleared",
		},
		DiskLow: {
			"The disk is nearly full",
			"Free some space on the hub's disk, or enlarge it. Once it is full, no orders can be taken.",
			"The disk has room again",
		},
		BackupFailed: {
			"The backup failed",
			"Check that the backup folder can be written and has room.",
			"Backups work again",
		},
	},
}

var chinese = wording{
	colon: "：", comma: "，", semicolon: "；",
	update: "%s（有更新）", reminder: "%s（尚未确认）",
	advice: "处理办法：%s",
	since:  "%s 起", between: "%s 至 %s",
	oneOrder: "订单 %s", orders: "%d 笔订单：%s", more: "%s，另有更早的 %d 笔",
	backlog: "%d 条消息在等待", oldestOrder: "%s，最早的属于订单 %s",
	testTitle: "测试告警", testBody: "告警可以送达这里，无需处理。",
	causes: map[Cause]Text{
		DatabaseFailing: {
			"数据库无法写入",
			"目前无法接单和推送。请清理服务器的磁盘空间或检查磁盘。恢复后系统会自动继续，无需重启。",
			"数据库已恢复写入",
		},
		Restored: {
			"恢复备份后订单已冻结",
			"这些订单在备份之后可能已支付、制作或退款。请与门店和支付平台核对后解冻。",
			"冻结的订单已全部解冻",
		},
		StoreOffline: {
			"门店离线",
			"请致电门店，检查电源、网络和收银机或厨房屏，并口头告知等待中的订单。门店恢复后订单会立即补发。",
			"门店已恢复在线",
		},
		StoreTrouble: {
			"门店报告故障",
			"请致电门店排除故障，订单可能没有送到后厨。",
			"门店故障已恢复",
		},
		Undelivered: {
			"已支付订单未送达门店，已取消",
			"请通知顾客，并确认应用已退款，然后确认本告警。",
			"",
		},
		DeadLettered: {
			"死信：消息已停止重试",
			"请查看每条死信最后的错误并排除原因，然后重放；不再需要的可以忽略。",
			"死信已处理完毕",
		},
		Unaccepted: {
			"已支付订单无人接单",
			"顾客正在等待。请致电门店接单，或取消订单以便退款。",
			"未接的订单已处理完毕",
		},
		MadeAfterCancel: {
			"门店制作了已取消的订单",
			"这些订单应向顾客退款。请向门店核实是否已出餐，然后确认本告警。",
			"",
		},
		PaymentReturned: {
			"有付款需要退回",
			"这些付款到得太晚、重复或金额不符。请确认应用已退款，然后确认本告警。",
			"",
		},
		CheckFailed: {
			"应用未能确认是否已支付，订单已取消",
			"请检查应用的支付查询接口，并到支付平台核对这些订单；已支付的请让应用补发付款通知以便退款，然后确认本告警。",
			"",
		},
		RefundOverdue: {
			"退款逾期",
			"顾客等待退款已超过一小时。请检查应用的退款任务，或手动退款后标记为已退。",
			"逾期退款已结清",
		},
		Stuck: {
			"订单长时间未完成",
			"请向门店核实情况，然后逐笔完成或取消。",
			"未完成的订单已处理完毕",
		},
		IntakeDown: {
			"队列入口中断",
			"通过 NATS 发来的订单目前无法读取。请检查 NATS 服务器、网络和系统日志。",
			"队列入口已恢复",
		},
		IntakeGap: {
			"队列消息丢失或回退",
			"请核对该时段应用与本系统的订单和付款，让应用补发缺少的部分，然后确认本告警。",
			"",
		},
		Backlog: {
			"消息积压",
			"接收方太慢或出错。请在状态页查看该队列，并检查对应的收银机或应用。",
			"消息积压已消除",
		},
		DiskLow: {
			"磁盘空间不足",
			"请清理或扩容服务器的磁盘。磁盘写满后将无法接单。",
			"磁盘空间已恢复",
		},
		BackupFailed: {
			"备份失败",
			"请检查备份目录是否可写、空间是否充足。",
			"备份已恢复正常",
		},
	},
}
