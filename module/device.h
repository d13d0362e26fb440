/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TAGHEAP_DEVICE_H
#define _TAGHEAP_DEVICE_H

#include <linux/miscdevice.h>

extern struct miscdevice th_device;

#endif /* _TAGHEAP_DEVICE_H */
