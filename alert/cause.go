package alert

// Cause is a kind of trouble.
type Cause string

// The causes.
const (
	DatabaseFailing Cause = "database_failing"
	Restored        Cause = "restored"
	StoreOffline    Cause = "store_offline"
	StoreTrouble    Cause = "store_trouble"
	Undelivered     Cause = "undelivered"
	DeadLettered    Cause = "dead_letter"
	Unaccepted      Cause = "unaccepted"
	MadeAfterCancel Cause = "made_after_cancel"
	PaymentReturned Cause = "payment_returned"
	CheckFailed     Cause = "payment_check_failed"
	RefundOverdue   Cause = "refund_overdue"
	Stuck           Cause = "stuck"
	IntakeDown      Cause = "intake_down"
	IntakeGap       Cause = "intake_gap"
	Backlog         Cause = "backlog"
	DiskLow         Cause = "disk_low"
	BackupFailed    Cause = "backup_failed"
)

// Causes lists every cause, the most urgent first.
var Causes = []Cause{
	DatabaseFailing, Restored, StoreOffline, StoreTrouble, Undelivered, DeadLettered, Unaccepted, MadeAfterCancel,
	PaymentReturned, CheckFailed, RefundOverdue, Stuck, IntakeDown, IntakeGap, Backlog, DiskLow, BackupFailed,
}

// Happened is true of an event, as against a condition. Nothing resolves such an
// incident: it ends when someone acknowledges it.
func (c Cause) Happened() bool {
	return c == Undelivered || c == MadeAfterCancel || c == PaymentReturned || c == CheckFailed || c == IntakeGap
}

// detailIsNews is true where another detail means another fault, not a later reading of the same one.
func (c Cause) detailIsNews() bool { return c == StoreTrouble || c.Happened() }

// followsFromOffline is true of what is bound to happen at a store that is
// offline, and adds nothing to that alert.
func (c Cause) followsFromOffline() bool { return c == Unaccepted || c == Stuck || c == Backlog }

// worsensOffline is true of what also follows, but is worth saying once.
func (c Cause) worsensOffline() bool { return c == Undelivered || c == DeadLettered }
