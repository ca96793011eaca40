// Drives the recipe as blocks.pl describes. The arguments are a driver and its connection string.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"time"

	_ "github.com/jackc/pgx/v4/stdlib"
	_ "github.com/lib/pq"
)

func draw(ids *IDs, count int, drawn chan<- int64) {
	for count > 0 {
		if id, err := ids.Next(context.Background()); err != nil {
			log.Print(err)
			time.Sleep(200 * time.Millisecond)
		} else {
			drawn <- id
			count--
		}
	}
}

func main() {
	db, err := sql.Open(os.Args[1], os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	ids := &IDs{DB: db}
	for count := 0; ; fmt.Println() {
		if _, err := fmt.Scan(&count); err != nil || count == 0 {
			return
		}
		drawn := make(chan int64, 4*count)
		for thread := 0; thread < 4; thread++ {
			go draw(ids, count, drawn)
		}
		for left := 4 * count; left > 0; left-- {
			fmt.Print(<-drawn, " ")
		}
	}
}
