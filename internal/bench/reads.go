package bench

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"orderhub/internal/client"
)

const readsEach = 100

// readPaths are the calls to time. What is in capitals comes from a different stored order each time.
var readPaths = []string{
	"/v1/orders/ID",
	"/v1/orders/ID/history",
	"/v1/orders",
	"/v1/orders?store=STORE",
	"/v1/orders?status=completed",
	"/v1/orders?status=preparing",
	"/v1/orders?day=DAY",
	"/v1/orders?store=STORE&status=cancelled&day=DAY",
	"/v1/orders?status=cancelled&day=DAY",
	"/v1/orders?q=ID",
	"/v1/orders?q=PAYMENT",
	"/v1/orders?q=NUMBER",
	"/v1/orders?q=NUMBER&store=STORE",
	"/v1/orders?q=NUMBER&status=ready,cancelled",
	"/v1/orders?q=NUMBER&day=DAY",
	"/v1/orders?q=PHONE",
	"/v1/refunds?status=due",
	"/v1/status",
	"/metrics",
}

var pagePaths = []string{
	"/", "/orders", "/orders/ID", "/orders?status=cancelled", "/orders?store=STORE&day=DAY", "/orders?q=PHONE", "/orders?q=NUMBER",
	"/orders?q=PAYMENT", "/stores", "/stores/STORE", "/apps", "/alerts", "/dead-letters", "/refunds", "/reports", "/system",
}

// Reads is how long the server takes to answer from what it holds.
type Reads struct {
	Calls  []Call `json:"calls"`
	Export Export `json:"export"`
}

// Call is the timing of one kind of read.
type Call struct {
	Path  string  `json:"path"`
	P50MS float64 `json:"p50_ms"`
	P99MS float64 `json:"p99_ms"`
	MaxMS float64 `json:"max_ms"`
}

// Export is the download of every order as CSV.
type Export struct {
	Rows           int     `json:"rows"`
	Seconds        float64 `json:"seconds"`
	MemoryBeforeMB float64 `json:"memory_before_mb"`
	PeakMemoryMB   float64 `json:"peak_memory_mb"`
}

func (r *run) timeReads(ctx context.Context) (reads Reads, err error) {
	r.say("timing reads")
	samples, err := r.sampleOrders(ctx)
	if err != nil {
		return Reads{}, err
	}
	paths := readPaths
	if r.viewer != nil {
		paths = slices.Concat(readPaths, pagePaths)
	}
	for i, path := range paths {
		caller := r.admin
		if i >= len(readPaths) {
			caller = r.viewer
		}
		call, err := timeCall(ctx, caller, path, samples)
		if err != nil {
			return Reads{}, err
		}
		reads.Calls = append(reads.Calls, call)
	}
	reads.Export, err = r.timeExport(ctx)
	return reads, err
}

func timeCall(ctx context.Context, api *client.Client, path string, samples []*strings.Replacer) (Call, error) {
	var times []time.Duration
	for _, sample := range samples {
		began := time.Now()
		if _, err := api.Do(ctx, http.MethodGet, sample.Replace(path), nil, nil); err != nil {
			return Call{}, err
		}
		times = append(times, time.Since(began))
	}
	return Call{Path: path, P50MS: percentileMS(times, 50), P99MS: percentileMS(times, 99), MaxMS: percentileMS(times, 100)}, nil
}

// newestCursor returns the cursor of the list of all orders but the newest.
func (r *run) newestCursor(ctx context.Context) (int, error) {
	page, err := client.Call[client.Page[client.Order]](ctx, r.admin, http.MethodGet, "/v1/orders?limit=1", nil)
	if err != nil || page.Next == "" {
		return 1, err
	}
	return strconv.Atoi(page.Next)
}

// sampleOrders picks completed orders from all over the server's history.
func (r *run) sampleOrders(ctx context.Context) (samples []*strings.Replacer, err error) {
	newest, err := r.newestCursor(ctx)
	for err == nil && len(samples) < readsEach {
		var page client.Page[client.Order]
		path := fmt.Sprintf("/v1/orders?status=completed&limit=1&cursor=%d", 2+rand.IntN(newest))
		page, err = client.Call[client.Page[client.Order]](ctx, r.admin, http.MethodGet, path, nil)
		for _, o := range page.Items {
			phone := o.Customer.Phone
			samples = append(samples, strings.NewReplacer("ID", o.ID, "STORE", o.Store, "DAY", o.BusinessDay,
				"PAYMENT", o.Payments[0].ID, "NUMBER", strconv.Itoa(o.PickupNumber), "PHONE", phone[len(phone)-4:]))
		}
	}
	return samples, err
}

func (r *run) timeExport(ctx context.Context) (Export, error) {
	r.say("exporting")
	began, before := time.Now(), readUsage(r.target.PIDs).memoryMB
	path := "/v1/reports/orders.csv?from=" + began.Add(-pastSpan).AddDate(0, 0, -2).Format(time.DateOnly) + "&to=" + began.AddDate(0, 0, 1).Format(time.DateOnly)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.target.URL+path, nil)
	if err != nil {
		return Export{}, err
	}
	request.Header.Set("Authorization", "Bearer "+r.target.AdminToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return Export{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return Export{}, fmt.Errorf("GET %s: %s", path, response.Status)
	}
	export := Export{Rows: -1, MemoryBeforeMB: before} // the first line is the header
	lines := bufio.NewScanner(response.Body)
	for ; lines.Scan(); export.Rows++ {
		if export.Rows%20_000 == 0 {
			export.PeakMemoryMB = max(export.PeakMemoryMB, readUsage(r.target.PIDs).memoryMB)
		}
	}
	export.Seconds = time.Since(began).Seconds()
	return export, lines.Err()
}
