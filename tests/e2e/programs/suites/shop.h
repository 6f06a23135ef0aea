/* What each suite here tests. */
#ifdef __cplusplus
extern "C" {
#endif

int shop_open(void);
int shop_sell(int count);
int shop_refund(int count);
int shop_restock(void);
int shop_audit(void);
void *shop_deliver(void *unused);

#ifdef __cplusplus
}
#endif
