package screen

import "time"

const holdFor = 5 * time.Second
