package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"sync"
	"time"
)

type IDs struct {
	DB        *sql.DB
	mutex     sync.Mutex
	block     []int64
	fetchedAt int64
}

func (ids *IDs) Next(ctx context.Context) (int64, error) {
	ids.mutex.Lock()
	defer ids.mutex.Unlock()
	if age := time.Now().UnixMilli() - ids.fetchedAt; len(ids.block) == 0 || age < 0 || age > 1000 {
		var block []byte
		const query = "SELECT json_agg(id) FROM snowflake.snowflake_nextvals(200) id"
		if err := ids.DB.QueryRowContext(ctx, query).Scan(&block); err != nil {
			return 0, err
		}
		if err := json.Unmarshal(block, &ids.block); err != nil {
			return 0, err
		}
		ids.fetchedAt = time.Now().UnixMilli()
	}
	id := ids.block[0]
	ids.block = ids.block[1:]
	return id, nil
}
